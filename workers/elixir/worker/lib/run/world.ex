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
  @stay_up [:asn1, :crypto, :public_key, :ssl, :ex_unit, :logger, :runtime_tools]
  @largest_hashed_table 10_000
  @max_wait_ms 1_000
  @max_kill_wait_ms 10_000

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
    stop_applications(bare, manner)
    kill(bare, [:undefined])
    restore(bare)
  end

  @doc "Stops the applications that have started since the world was taken, and returns them."
  @spec stop_applications(t, :gently | :at_once) :: [atom]
  def stop_applications(world, manner) do
    keep = @stay_up ++ world.running
    apps = if manner == :gently, do: running() -- keep, else: []

    unless manner == :gently and stopped?(keep) do
      kill(world, [:undefined | with_processes() -- keep])
      stopped?(keep)
    end

    Enum.reverse(apps)
  end

  # Libraries are stopped too: starting one that still counts as started starts no dependency of it.
  defp stopped?(keep) do
    {pid, monitor} = spawn_monitor(fn -> Enum.each(running() -- keep, &Application.stop/1) end)

    receive do
      {:DOWN, ^monitor, _, _, _} -> true
    after
      @max_wait_ms -> not Process.exit(pid, :kill)
    end
  end

  defp restore(world) do
    Values.restore(world.values, world.loaded)
    restore_tasks(world)
    File.cd(world.dir)
  end

  @doc "Makes Mix forget the tasks that have run since the world was taken."
  @spec restore_tasks(t) :: true
  def restore_tasks(world) do
    :ets.delete_all_objects(Mix.TasksServer)
    :ets.insert(Mix.TasksServer, world.tasks)
  end

  # Mix remembers which tasks have run, and does not run them again.
  defp tasks, do: Enum.sort(:ets.tab2list(Mix.TasksServer))

  defp kill(world, apps),
    do: kill(world, apps, System.monotonic_time(:millisecond) + @max_kill_wait_ms)

  # A supervisor may restart a child in between, so go on until none is left.
  defp kill(world, apps, deadline) do
    strays =
      for pid <- Process.list(),
          pid not in world.processes,
          app(pid) in apps,
          Process.alive?(pid),
          do: pid

    if strays != [] do
      programs = programs(MapSet.new(strays))
      monitors = Enum.map(strays, &Process.monitor/1)
      Enum.each(strays, &Process.exit(&1, :kill))
      Enum.each(monitors, &await_end(&1, deadline))
      # Each program leads a process group, and closing its port does not end it.
      if programs != [], do: :os.cmd(~c"kill -9 #{Enum.map_join(programs, " ", &"-#{&1}")}")
      kill(world, apps, deadline)
    end
  end

  defp programs(owners) do
    for port <- Port.list(),
        {:connected, owner} <- [Port.info(port, :connected)],
        owner in owners,
        {:os_pid, id} when is_integer(id) and id > 1 <- [Port.info(port, :os_pid)],
        do: id
  end

  defp await_end(monitor, deadline) do
    left = deadline - System.monotonic_time(:millisecond)
    if left <= 0, do: raise(Kalku.Failure, "a process that the tests started cannot be ended")

    receive do
      {:DOWN, ^monitor, _, _, _} -> :ok
    after
      left -> await_end(monitor, deadline)
    end
  end

  defp app(pid), do: with({:ok, app} <- :application.get_application(pid), do: app)

  # The last started comes first.
  defp running do
    for {app, _, _} <- Application.started_applications(@max_wait_ms), do: app
  catch
    :exit, {:timeout, _} -> with_processes()
  end

  # The controller may be busy with an application that hangs; its table is not.
  defp with_processes, do: List.flatten(:ets.match(:ac_tab, {{:application_master, :"$1"}, :_}))
end
