defmodule Kalku.Build.TestFiles do
  @moduledoc "Loads the project's test files, and lists their tests."

  alias Kalku.{Compiler, Failure, Project, State}
  alias Kalku.Project.Dependents

  @type by_file :: %{Path.t() => Compiler.modules()}

  @doc "Each test by its id."
  @spec tests(Project.t(), by_file) :: %{String.t() => map}
  def tests(project, modules) do
    for app <- project.apps,
        file <- app.tests,
        {module, _} <- Map.get(modules, file, []),
        function_exported?(module, :__ex_unit__, 0),
        test <- module.__ex_unit__().tests,
        into: %{} do
      {"#{inspect(module)}: #{test.name}",
       %{app: app.name, file: file, module: module, name: test.name, line: test.tags.line}}
    end
  end

  @doc "The test modules of an earlier build that do not depend on these files at compile time."
  @spec reusable(State.t(), [Path.t()]) :: by_file
  def reusable(%{plan: nil}, _files), do: %{}

  def reusable(%{project: project} = state, files) do
    stale = Dependents.compile_time(state.graph, files)

    for file <- Project.tests(project) -- stale,
        modules = state.plan.modules[Path.relative_to(file, project.tree)],
        into: %{},
        do: {file, modules}
  end

  @doc "Compiles and loads the test files that are not in `kept`."
  @spec load(Project.t(), by_file) :: by_file
  def load(project, kept) do
    found = :ets.new(:modules, [:public, :duplicate_bag])
    options = [each_module: &:ets.insert(found, {&1, {&2, &3}}), return_diagnostics: true]

    for app <- project.apps do
      files = app.tests -- Map.keys(kept)
      Code.unrequire_files(files)

      require = fn ->
        Compiler.unoptimised(fn -> Kernel.ParallelCompiler.require(files, options) end)
      end

      with {:error, errors, _} <- Project.within(project, app, require) do
        raise Failure,
              "the tests cannot be loaded; make `mix test` pass first\n#{Failure.diagnostics(errors)}"
      end
    end

    modules = Enum.group_by(:ets.tab2list(found), &elem(&1, 0), &elem(&1, 1))
    :ets.delete(found)
    modules
  end
end
