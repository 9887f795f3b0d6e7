defmodule Kalku.Run.Boot do
  @moduledoc "Starts the project as `mix test` does: its applications, then its test helpers."

  alias Kalku.{Failure, Project, Watchdog}
  alias Kalku.Run.{Setup, Teardown}

  @doc """
  Returns ExUnit's settings by application, and the callbacks for after the suite.
  `then` runs last, in the same process.
  """
  @spec run(Project.t(), Setup.t(), (() -> term), [Watchdog.option()]) ::
          {:ok, {%{atom => keyword}, [Teardown.callback()]}} | Watchdog.stop()
  def run(project, setup, then, options) do
    boot = fn ->
      # Callbacks that are already registered belong to Mix or to an earlier start.
      Teardown.take()
      Setup.resume(setup, project.command)
      Enum.each(setup.apps, &start_application/1)

      {settings, callbacks} =
        project.apps |> Enum.map(&start(&1, project.command)) |> Enum.unzip()

      then.()
      {Map.new(settings), Teardown.take() ++ Enum.concat(callbacks)}
    end

    {ending, _} = Watchdog.run_lasting(boot, options)
    ending
  end

  @doc "Empties ExUnit's queue, where modules put themselves as they compile."
  @spec clear_queue() :: term
  def clear_queue do
    Supervisor.terminate_child(ExUnit.Supervisor, ExUnit.Server)
    Supervisor.restart_child(ExUnit.Supervisor, ExUnit.Server)
  end

  defp start(app, command) do
    if command.start?, do: start_application(app.name)
    ExUnit.configure(autorun: false, include: [], exclude: [])

    callbacks =
      File.cd!(app.dir, fn ->
        Enum.each(app.test_paths, &helper/1)
        Teardown.take()
      end)

    settings = Application.get_all_env(:ex_unit)

    filters =
      for key <- [:include, :exclude],
          do: {key, List.wrap(settings[key]) ++ Map.fetch!(command, key)}

    {{app.name, Keyword.merge(settings, filters)}, callbacks}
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

    file
    |> File.read!()
    |> Code.string_to_quoted!(file: file)
    |> Teardown.without_halt()
    |> Code.eval_quoted([], file: file)
  end
end
