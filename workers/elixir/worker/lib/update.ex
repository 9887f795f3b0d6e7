defmodule Kalku.Update do
  @moduledoc "Answers `update`: takes in edits to the bodies of functions, and undoes the last build."

  alias Kalku.{Compiler, Failure, Project, Session}
  alias Kalku.Cast.Rebuild
  alias Kalku.Project.Graph
  alias Kalku.Sites.Units

  @spec run(Session.t(), [String.t()], String.t() | nil) :: Session.t()
  def run(session, edited, before) do
    unless session.project.compiled?, do: raise(Failure, "the project was not compiled")
    session = if session.plan, do: unbuild(session), else: session

    for file <- edited, session.hello["lead"], reduce: session do
      session ->
        path = Path.join(session.project.tree, file)

        unless Project.role(session.project, path) == :source and
                 Units.outline(path) == Units.outline(Path.join(before, file)),
               do: raise(Failure, "the edit of #{file} needs Mix")

        put_in(session.edited[path], compile(session.project, path))
    end
  end

  defp unbuild(session) do
    if session.plan.loading_acts?, do: raise(Failure, "the tests act as they are loaded")
    session = Session.stop(session, :gently)
    Rebuild.forget(session)

    for {file, modules} <- session.plan.modules, Path.extname(file) == ".ex" do
      case session.edited[Path.join(session.project.tree, file)] do
        nil -> Enum.each(Keyword.keys(modules), &Compiler.reload/1)
        plain -> Compiler.load(plain)
      end
    end

    %{session | facts: nil}
  end

  # Traced, since a body may come to use another file or a macro.
  defp compile(project, path) do
    Compiler.configure()
    plainly = fn -> Compiler.quickly(fn -> Compiler.compile(path, File.read!(path)) end) end

    case Project.within(project, Project.app_of(project, path), fn -> Graph.traced(plainly) end) do
      {:ok, modules} -> modules
      {:error, message, _lines} -> raise Failure, message
    end
  end
end
