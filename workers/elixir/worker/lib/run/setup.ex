defmodule Kalku.Run.Setup do
  @moduledoc """
  Runs the steps that the `test` alias has ahead of the tests, and keeps what they made for each
  start of the project.

  `apps` are the applications that they started, and `files` what they wrote in the tree. With
  `repeat?` they run at every start; with `undone?`, at the next one.
  """

  alias Kalku.{Failure, Files, Project, Watchdog}
  alias Kalku.Project.TestCommand
  alias Kalku.Run.{Effects, SavedFiles, Snapshot}

  defstruct [:before, apps: [], files: [], repeat?: false, undone?: false]

  @type t :: %__MODULE__{}

  # File times are coarse, so a file written right after the stamp could have the same time.
  @tick_ms 10

  @spec run(Project.t(), Path.t()) :: t
  def run(%{command: %{steps: []}}, _stamp), do: %__MODULE__{}

  def run(project, stamp) do
    {:ok, _} = Application.ensure_all_started(:ex_unit)
    before = Snapshot.take()
    File.write!(stamp, "")
    Process.sleep(@tick_ms)

    effects =
      Effects.traced(fn ->
        run_steps(project.command)
        Effects.drain(project.tree)
      end)

    apps = Snapshot.stop_applications(before, :graceful)

    # Steps that only filled the application's memory, such as seeds, must run at every start.
    if Effects.only_reads?(effects) and Enum.any?(project.apps, &(&1.name in apps)) do
      Snapshot.return_to(before, :graceful)
      %__MODULE__{before: before, repeat?: true}
    else
      files = SavedFiles.take(Files.changed_since(stamp, [project.tree]))
      %__MODULE__{before: before, apps: apps, files: files}
    end
  end

  # The steps get a process of their own, since tracing leaves out the calls of the process that traces.
  defp run_steps(command) do
    with {{:raised, message}, _} <-
           Watchdog.run_lasting(fn -> TestCommand.run_steps(command) end),
         do: raise(Failure, message)
  end

  @doc "Runs the steps again if what they made is gone."
  @spec resume(t, TestCommand.t()) :: term
  def resume(setup, command) do
    if command.steps != [] and (setup.repeat? or setup.undone?) do
      Snapshot.restore_tasks(setup.before)
      TestCommand.run_steps(command)
    end
  end
end
