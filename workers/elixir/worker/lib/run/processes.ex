defmodule Kalku.Run.Processes do
  @moduledoc "Lists and ends the VM's applications and processes. Every wait has a limit."

  @max_wait_ms 1_000
  @max_kill_wait_ms 10_000

  @doc """
  Stops all applications but some, and tells whether they stopped in time. That includes libraries
  with no process: while one counts as started, starting it starts none of its dependencies.
  """
  @spec stop_applications([atom]) :: boolean
  def stop_applications(keep) do
    {pid, monitor} =
      spawn_monitor(fn -> Enum.each(applications() -- keep, &Application.stop/1) end)

    receive do
      {:DOWN, ^monitor, _, _, _} -> true
    after
      @max_wait_ms -> not Process.exit(pid, :kill)
    end
  end

  @doc "Kills the processes of some applications that are not in `keep`, and the programs that they run."
  @spec kill(MapSet.t(pid), [atom]) :: nil
  def kill(keep, apps),
    do: kill(keep, apps, System.monotonic_time(:millisecond) + @max_kill_wait_ms)

  # A supervisor may restart a child in between, so go on until none is left.
  defp kill(keep, apps, deadline) do
    strays =
      for pid <- Process.list(),
          pid not in keep,
          application(pid) in apps,
          Process.alive?(pid),
          do: pid

    if strays != [] do
      programs = programs(MapSet.new(strays))
      monitors = Enum.map(strays, &Process.monitor/1)
      Enum.each(strays, &Process.exit(&1, :kill))
      Enum.each(monitors, &await_end(&1, deadline))
      # Each program leads a process group, and closing its port does not end it.
      if programs != [], do: :os.cmd(~c"kill -9 #{Enum.map_join(programs, " ", &"-#{&1}")}")
      kill(keep, apps, deadline)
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

  @doc "A process's application, or `:undefined`."
  @spec application(pid) :: atom
  def application(pid), do: with({:ok, app} <- :application.get_application(pid), do: app)

  @doc "The started applications, the last started first."
  @spec applications() :: [atom]
  def applications do
    for {app, _, _} <- Application.started_applications(@max_wait_ms), do: app
  catch
    :exit, {:timeout, _} -> active_applications()
  end

  @doc "The applications that have processes. It reads the controller's table, so it works while one hangs."
  @spec active_applications() :: [atom]
  def active_applications,
    do: List.flatten(:ets.match(:ac_tab, {{:application_master, :"$1"}, :_}))
end
