defmodule Kalku.Update do
  @moduledoc "Answers `update`: takes in edits to the bodies of functions, and undoes the last build."

  alias Kalku.{Compiler, Failure, Project, State}
  alias Kalku.Cast.Rebuild
  alias Kalku.Project.Tracer
  alias Kalku.Sites.Units

  @spec run(State.t(), [String.t()], String.t() | nil) :: State.t()
  def run(state, edited, before) do
    unless state.project.compiled?, do: raise(Failure, "the project was not compiled")
    state = if state.plan, do: unbuild(state), else: state

    for file <- edited, state.hello["lead"], reduce: state do
      state ->
        path = Path.join(state.project.tree, file)

        unless Project.role(state.project, path) == :source and
                 Units.outline(path) == Units.outline(Path.join(before, file)),
               do: raise(Failure, "the edit of #{file} needs Mix")

        put_in(state.edited[path], compile(state.project, path))
    end
  end

  defp unbuild(state) do
    if state.plan.loading_has_effects?, do: raise(Failure, "the tests act as they are loaded")
    state = State.stop(state, :graceful)
    Rebuild.forget(state)

    for {file, modules} <- state.plan.modules, Path.extname(file) == ".ex" do
      case state.edited[Path.join(state.project.tree, file)] do
        nil -> Enum.each(Keyword.keys(modules), &Compiler.reload/1)
        plain -> Compiler.load(plain)
      end
    end

    %{state | baseline: nil}
  end

  # The compile is traced, since the edit may add a dependency on another file.
  defp compile(project, path) do
    Compiler.configure()
    plainly = fn -> Compiler.unoptimised(fn -> Compiler.compile(path, File.read!(path)) end) end

    case Project.within(project, Project.app_of(project, path), fn -> Tracer.traced(plainly) end) do
      {:ok, modules} -> modules
      {:error, message, _lines} -> raise Failure, message
    end
  end
end
