defmodule Kalku.Run.Boot do
  @moduledoc "Starts the project as `mix test` does: its applications, then its test helpers."

  alias Kalku.{Failure, Project, Watch}

  @doc "Returns ExUnit's settings by application. `then` runs last, in the same process."
  @spec run(Project.t(), (() -> term), [Watch.option()]) ::
          {:ok, %{atom => keyword}} | Watch.stop()
  def run(project, then, options) do
    {ending, _} =
      Watch.run(fn -> in_lasting_process(fn -> {start(project), then.()} end) end, options)

    with {:ok, {settings, _}} <- ending, do: {:ok, settings}
  end

  @doc "Empties ExUnit's queue, where modules put themselves as they compile."
  @spec clear_queue() :: term
  def clear_queue do
    Supervisor.terminate_child(ExUnit.Supervisor, ExUnit.Server)
    Supervisor.restart_child(ExUnit.Supervisor, ExUnit.Server)
  end

  # A helper's tables and linked processes live as long as the process that ran it.
  defp in_lasting_process(fun) do
    caller = self()

    {pid, monitor} =
      spawn_monitor(fn ->
        send(caller, {self(), caught(fun)})
        Process.sleep(:infinity)
      end)

    receive do
      {^pid, {:ok, result}} -> result
      {^pid, {kind, reason, stack}} -> :erlang.raise(kind, reason, stack)
      {:DOWN, ^monitor, _, _, reason} -> exit(reason)
    end
  end

  defp caught(fun) do
    {:ok, fun.()}
  catch
    kind, reason -> {kind, reason, __STACKTRACE__}
  end

  defp start(%{command: command} = project) do
    Map.new(project.apps, fn app ->
      if command.start?, do: start_application(app.name)
      ExUnit.configure(autorun: false, include: [], exclude: [])
      File.cd!(app.dir, fn -> Enum.each(app.test_paths, &helper/1) end)
      settings = Application.get_all_env(:ex_unit)

      filters =
        for key <- [:include, :exclude],
            do: {key, List.wrap(settings[key]) ++ Map.fetch!(command, key)}

      {app.name, Keyword.merge(settings, filters)}
    end)
  end

  defp start_application(name) do
    with {:error, {app, reason}} <- Application.ensure_all_started(name) do
      raise Failure, "the application #{app} does not start: #{Application.format_error(reason)}"
    end
  end

  defp helper(folder) do
    file = Path.join(folder, "test_helper.exs")

    File.exists?(file) ||
      raise Failure,
            "#{Path.relative_to_cwd(file)} is missing; create it with the line ExUnit.start()"

    Code.eval_file(file)
  end
end
