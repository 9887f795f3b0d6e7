defmodule Kalku.Run.Setup do
  @moduledoc """
  Runs the steps that the `test` alias has ahead of the tests, and keeps what they made for each
  start of the project.

  `apps` are the applications that they started, and `files` what they wrote in the tree. With
  `repeat?` they run at every start; with `undone?`, at the next one.
  """

  alias Kalku.{Failure, Files, Project, Watch}
  alias Kalku.Project.TestCommand
  alias Kalku.Run.{Effects, SavedFiles, World}

  defstruct [:before, apps: [], files: [], repeat?: false, undone?: false]

  @type t :: %__MODULE__{}

  # File times are coarser than the clock.
  @tick_ms 10

  @spec run(Project.t(), Path.t()) :: t
  def run(%{command: %{steps: []}}, _stamp), do: %__MODULE__{}

  def run(project, stamp) do
    {:ok, _} = Application.ensure_all_started(:ex_unit)
    before = World.take()
    File.write!(stamp, "")
    Process.sleep(@tick_ms)

    effects =
      Effects.traced(fn ->
        run_steps(project.command)
        Effects.drain(project.tree)
      end)

    apps = World.stop_applications(before, :gently)

    # What the steps put in the application's memory, such as seeds, went with it.
    if effects -- [:reads] == [] and Enum.any?(project.apps, &(&1.name in apps)) do
      World.return_to(before, :gently)
      %__MODULE__{before: before, repeat?: true}
    else
      files = SavedFiles.take(Files.changed_since(stamp, [project.tree]))
      %__MODULE__{before: before, apps: apps, files: files}
    end
  end

  # In a process of their own, since tracing leaves out the calls of the process that traces.
  defp run_steps(command) do
    with {{:raised, message}, _} <- Watch.run_lasting(fn -> TestCommand.run_steps(command) end),
         do: raise(Failure, message)
  end

  @doc "Runs the steps again if what they made is gone."
  @spec resume(t, TestCommand.t()) :: term
  def resume(setup, command) do
    if command.steps != [] and (setup.repeat? or setup.undone?) do
      World.restore_tasks(setup.before)
      TestCommand.run_steps(command)
    end
  end
end
