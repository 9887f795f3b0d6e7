defmodule Kalku.Run.Snapshot do
  @moduledoc """
  The state of the VM at one moment: its processes, tables, applications and global values.

  A process has changed if it has run at all. That errs towards a restart, and needs no
  knowledge of what the process holds.
  """

  alias Kalku.Run.{Globals, Processes}

  defstruct [
    :processes,
    :tables,
    :running,
    :loaded,
    :globals,
    :dir,
    :tasks,
    :activity,
    project_processes: [],
    public_tables: [],
    hidden_state?: false
  ]

  @type t :: %__MODULE__{}

  # These applications hold nothing that a test leaves behind, and are slow to start.
  @never_stopped [:asn1, :crypto, :public_key, :ssl, :ex_unit, :logger, :runtime_tools]
  @max_hashed_rows 10_000

  @doc "The processes that `before_start` lacks count as the project's, and are checked for activity."
  @spec take(t | nil) :: t
  def take(before_start \\ nil) do
    snapshot = %__MODULE__{
      processes: MapSet.new(Process.list()),
      tables: :ets.all(),
      running: Processes.applications(),
      loaded: Enum.map(Application.loaded_applications(), &elem(&1, 0)),
      globals: Globals.read(),
      dir: File.cwd!(),
      tasks: tasks()
    }

    if before_start, do: track(snapshot, before_start), else: snapshot
  end

  defp track(snapshot, before_start) do
    project_processes =
      for pid <- snapshot.processes,
          pid not in before_start.processes,
          Processes.application(pid) not in (@never_stopped ++ before_start.running),
          do: pid

    public_tables =
      for table <- snapshot.tables -- before_start.tables,
          :ets.info(table, :owner) in project_processes,
          :ets.info(table, :protection) == :public,
          do: table

    await_idle(project_processes, 100)

    snapshot = %{
      snapshot
      | project_processes: project_processes,
        public_tables: public_tables,
        hidden_state?: Globals.hold_handle?(snapshot.globals, before_start.globals)
    }

    %{snapshot | globals: Globals.read(), activity: activity(snapshot)}
  end

  # Lets the work that follows a start, such as handle_continue/2, come to an end.
  defp await_idle(pids, tries) do
    if tries > 0 and
         Enum.any?(pids, &(Process.info(&1, :status) not in [nil, {:status, :waiting}])) do
      Process.sleep(1)
      await_idle(pids, tries - 1)
    end
  end

  @doc "Equal digests mean that nothing a later test could read has changed in between."
  @spec digest(t) :: term
  def digest(snapshot),
    do: {activity(snapshot), :erlang.phash2({Globals.read(), tasks()}, 4_294_967_296)}

  defp activity(snapshot) do
    {Enum.map(snapshot.project_processes, &Process.info(&1, :reductions)),
     Enum.map(snapshot.public_tables, &content/1), Enum.sort(Process.registered()),
     Enum.sort(Enum.filter(:ets.all(), &is_atom/1)), snapshot.hidden_state? && make_ref()}
  end

  defp content(table) do
    case :ets.info(table, :size) do
      size when size <= @max_hashed_rows ->
        :erlang.phash2(:ets.tab2list(table), 4_294_967_296)

      _large_or_gone ->
        make_ref()
    end
  end

  @doc "Ends stray processes and puts global values back. Tells whether that was enough."
  @spec clean_up(t) :: boolean
  def clean_up(snapshot) do
    if :erlang.system_info(:process_count) != MapSet.size(snapshot.processes),
      do: Processes.kill(snapshot.processes, [:undefined])

    restore(snapshot)
    activity(snapshot) == snapshot.activity and Processes.applications() == snapshot.running
  end

  @doc "Ends all that has started since the snapshot was taken. `:kill` does not ask first."
  @spec return_to(t, :graceful | :kill) :: term
  def return_to(before_start, how) do
    stop_applications(before_start, how)
    Processes.kill(before_start.processes, [:undefined])
    restore(before_start)
  end

  @doc "Stops the applications that have started since the snapshot was taken, and returns them."
  @spec stop_applications(t, :graceful | :kill) :: [atom]
  def stop_applications(snapshot, how) do
    keep = @never_stopped ++ snapshot.running
    apps = if how == :graceful, do: Processes.applications() -- keep, else: []

    unless how == :graceful and Processes.stop_applications(keep) do
      Processes.kill(snapshot.processes, [:undefined | Processes.active_applications() -- keep])
      Processes.stop_applications(keep)
    end

    Enum.reverse(apps)
  end

  defp restore(snapshot) do
    Globals.restore(snapshot.globals, snapshot.loaded)
    restore_tasks(snapshot)
    File.cd(snapshot.dir)
  end

  @doc "Makes Mix forget the tasks that have run since the snapshot was taken."
  @spec restore_tasks(t) :: true
  def restore_tasks(snapshot) do
    :ets.delete_all_objects(Mix.TasksServer)
    :ets.insert(Mix.TasksServer, snapshot.tasks)
  end

  # Mix remembers which tasks have run, and does not run them again.
  defp tasks, do: Enum.sort(:ets.tab2list(Mix.TasksServer))
end
