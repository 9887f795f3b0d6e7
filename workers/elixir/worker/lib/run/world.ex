defmodule Kalku.Run.World do
  @moduledoc """
  The state of the VM at one moment: its processes, tables, applications and values.

  A process has changed if it has run at all. That errs towards a restart, and needs no
  knowledge of what the process holds.
  """

  alias Kalku.Run.Values

  defstruct [
    :processes,
    :tables,
    :running,
    :loaded,
    :values,
    :dir,
    :tasks,
    :mark,
    watched: [],
    shared: [],
    opaque: false
  ]

  @type t :: %__MODULE__{}

  # They hold nothing that a test leaves behind, and are slow to start.
  @stay_up [:asn1, :crypto, :public_key, :ssl, :inets, :ex_unit, :logger, :runtime_tools]
  @largest_hashed_table 10_000
  @patience_ms 1_000

  @doc "With `bare`, the world before the project started, all that is new since is watched."
  @spec take(t | nil) :: t
  def take(bare \\ nil) do
    world = %__MODULE__{
      processes: MapSet.new(Process.list()),
      tables: :ets.all(),
      running: running(),
      loaded: Enum.map(Application.loaded_applications(), &elem(&1, 0)),
      values: Values.read(),
      dir: File.cwd!(),
      tasks: tasks()
    }

    if bare, do: watch(world, bare), else: world
  end

  defp watch(world, bare) do
    watched =
      for pid <- world.processes,
          pid not in bare.processes,
          app(pid) not in (@stay_up ++ bare.running),
          do: pid

    shared =
      for table <- world.tables -- bare.tables,
          :ets.info(table, :owner) in watched,
          :ets.info(table, :protection) == :public,
          do: table

    settle(watched, 100)

    world = %{
      world
      | watched: watched,
        shared: shared,
        opaque: Values.hide_state?(world.values, bare.values)
    }

    %{world | values: Values.read(), mark: traces(world)}
  end

  # Lets the work that follows a start, such as handle_continue/2, come to an end.
  defp settle(pids, tries) do
    if tries > 0 and
         Enum.any?(pids, &(Process.info(&1, :status) not in [nil, {:status, :waiting}])) do
      Process.sleep(1)
      settle(pids, tries - 1)
    end
  end

  @doc "Equal marks mean that nothing a later test could read has changed in between."
  @spec mark(t) :: term
  def mark(world), do: {traces(world), :erlang.phash2({Values.read(), tasks()}, 4_294_967_296)}

  defp traces(world) do
    {Enum.map(world.watched, &Process.info(&1, :reductions)), Enum.map(world.shared, &content/1),
     Enum.sort(Process.registered()), Enum.sort(Enum.filter(:ets.all(), &is_atom/1)),
     world.opaque && make_ref()}
  end

  defp content(table) do
    case :ets.info(table, :size) do
      size when size <= @largest_hashed_table ->
        :erlang.phash2(:ets.tab2list(table), 4_294_967_296)

      _large_or_gone ->
        make_ref()
    end
  end

  @doc "Ends stray processes and puts values back. Tells whether that was enough."
  @spec tidy(t) :: boolean
  def tidy(world) do
    if :erlang.system_info(:process_count) != MapSet.size(world.processes),
      do: kill(world, [:undefined])

    restore(world)
    traces(world) == world.mark and running() == world.running
  end

  @doc "Ends all that has started since the world was taken. What hangs is not asked to stop."
  @spec return_to(t, :gently | :at_once) :: term
  def return_to(bare, manner) do
    apps = running() -- (@stay_up ++ bare.running)

    unless manner == :gently and stopped?(apps) do
      kill(bare, [:undefined | apps])
      stopped?(apps)
    end

    kill(bare, [:undefined])
    restore(bare)
  end

  defp stopped?([]), do: true

  defp stopped?(apps) do
    {_, monitor} = spawn_monitor(fn -> Enum.each(apps, &Application.stop/1) end)

    receive do
      {:DOWN, ^monitor, _, _, _} -> true
    after
      @patience_ms -> false
    end
  end

  defp restore(world) do
    Values.restore(world.values, world.loaded)
    :ets.delete_all_objects(Mix.TasksServer)
    :ets.insert(Mix.TasksServer, world.tasks)
    File.cd(world.dir)
  end

  # Mix remembers which tasks have run, and does not run them again.
  defp tasks, do: Enum.sort(:ets.tab2list(Mix.TasksServer))

  # A supervisor may restart a child in between, so go on until none is left.
  defp kill(world, apps) do
    strays =
      for pid <- Process.list(),
          pid not in world.processes,
          app(pid) in apps,
          Process.alive?(pid),
          do: pid

    monitors = Enum.map(strays, &Process.monitor/1)
    Enum.each(strays, &Process.exit(&1, :kill))
    for monitor <- monitors, do: receive(do: ({:DOWN, ^monitor, _, _, _} -> :ok))
    if strays != [], do: kill(world, apps)
  end

  defp app(pid), do: with({:ok, app} <- :application.get_application(pid), do: app)

  # The last started comes first. The controller may be busy with one that hangs; its table is not.
  defp running do
    masters = :ets.match(:ac_tab, {{:application_master, :"$1"}, :"$2"})
    for [app, _] <- Enum.sort_by(masters, &List.last/1, :desc), do: app
  end
end
