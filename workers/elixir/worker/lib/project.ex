defmodule Kalku.Project do
  @moduledoc "The Mix project, loaded into this VM as `mix test` would load it."

  alias Kalku.{Failure, Files}
  alias Kalku.Project.{BuildCache, Dependencies, Folders, Graph, Neighbours, TestCommand, Tracer}

  defstruct [:tree, :dir, :deps, :apps, :command, compiled?: false, outside_trees: []]

  @type app :: %{
          name: atom,
          dir: String.t(),
          sources: [String.t()],
          test_paths: [String.t()],
          tests: [String.t()]
        }
  @type t :: %__MODULE__{apps: [app], command: TestCommand.t() | nil}

  # The lead has checked the dependencies, and these checks would start git.
  @unchecked ~w(--no-compile --no-deps-check --no-archives-check)

  @doc "Loads `mix.exs` alone, which is enough to tell tests from scripts."
  @spec open(map) :: t
  def open(hello) do
    dir = Path.expand(hello["project"], hello["tree"])
    File.cd!(dir)
    if hello["lead"], do: Neighbours.relocate(hello)
    enter_mix(hello)

    %__MODULE__{
      tree: hello["tree"],
      dir: dir,
      outside_trees: List.wrap(Folders.confine(hello)),
      deps: Mix.Project.deps_path()
    }
  end

  @doc "Adds the applications without compiling them, for a run that has nothing to cast."
  @spec describe(t) :: t
  def describe(project), do: %{project | apps: apps(&Enum.sort(Map.keys(&1)))}

  @doc "The lead fetches and compiles; the others find its work in their copy of the tree."
  @spec load(t, map) :: t
  def load(project, hello) do
    Tracer.start(hello["tree"])

    explained("the configuration cannot be loaded; fix it, so that `mix test` runs", fn ->
      Mix.Task.run("loadconfig")
    end)

    if hello["lead"] do
      BuildCache.around(hello, fn -> Dependencies.fetch(hello) end, &compile/0)
    else
      Graph.load()
      Mix.Task.run("compile", @unchecked)
    end

    # Mix 1.15 and newer take what the project does not list off the code path.
    Code.append_path(Path.join(Path.dirname(:code.lib_dir(:elixir)), "ex_unit/ebin"))
    Mix.Task.run("app.config", @unchecked)
    apps = apps(fn _ -> Enum.map(Mix.Dep.cached(), & &1.app) end)
    trees = Folders.outside_trees(hello, Enum.flat_map(apps, & &1.sources))

    %{
      project
      | apps: apps,
        command: TestCommand.read(hello["settings"]["test_args"] || []),
        compiled?: true,
        outside_trees: project.outside_trees ++ trees
    }
  end

  @doc "A digest of the lock file, which git may ignore."
  @spec locked_versions() :: String.t()
  def locked_versions do
    Mix.Project.config()[:lockfile]
    |> File.read()
    |> :erlang.term_to_binary()
    |> :erlang.md5()
    |> Base.encode16()
  end

  @doc "Whether a file is compiled source, a test or its support, a dependency's, or none of these."
  @spec role(t, String.t()) :: :source | :test | :dependency | :unbuilt
  def role(project, path) do
    app = app_of(project, path)
    under? = &Files.inside?(path, &1)

    cond do
      path in app.tests or Enum.any?(support_folders(app), under?) -> :test
      Path.extname(path) == ".ex" and Enum.any?(app.sources, under?) -> :source
      under?.(project.deps) -> :dependency
      true -> :unbuilt
    end
  end

  # Tests may be kept beside the code, and then a folder of `test_paths` holds source too.
  defp support_folders(app) do
    for path <- app.test_paths,
        folder = if(path == app.dir, do: Path.join(path, "test"), else: path),
        not Enum.any?(app.sources, &Files.inside?(folder, &1)),
        do: folder
  end

  @spec tests(t) :: [String.t()]
  def tests(project), do: Enum.flat_map(project.apps, & &1.tests)

  @spec app_of(t, String.t()) :: app
  def app_of(project, file) do
    Enum.find(project.apps, hd(project.apps), &String.starts_with?(file, &1.dir <> "/"))
  end

  @doc "Runs a function as the tests of an application run: in its folder and Mix project."
  @spec within(t, app, (() -> result)) :: result when result: term
  def within(%{dir: dir}, %{dir: dir}, fun), do: fun.()

  def within(_umbrella, app, fun),
    do: Mix.Project.in_project(app.name, app.dir, fn _ -> fun.() end)

  defp enter_mix(hello) do
    System.put_env(%{"MIX_ENV" => "test", "MIX_TEST_PARTITION" => "#{hello["worker"]}"})
    Folders.reset_variables(hello)
    Mix.start()
    Mix.Local.append_archives()
    Application.load(:ex_unit)

    explained("mix.exs cannot be loaded; fix it, so that `mix test` runs", fn ->
      Code.compile_file("mix.exs")
    end)

    Mix.Project.get() ||
      raise Failure, "mix.exs defines no Mix project; add `use Mix.Project` to it"
  end

  defp compile do
    cause =
      "`MIX_ENV=test mix compile` fails; fix the project, or name in run.setup what must run first"

    explained(cause, fn ->
      case Tracer.traced(fn ->
             Mix.Task.run("compile", ~w(--return-errors --no-warnings-as-errors))
           end) do
        {:error, diagnostics} -> raise Failure, Failure.diagnostics(diagnostics)
        _ -> Graph.save()
      end
    end)
  end

  defp apps(order) do
    if paths = Mix.Project.apps_paths() do
      for name <- order.(paths), path = paths[name] do
        Mix.Project.in_project(name, path, fn _ -> app() end)
      end
    else
      [app()]
    end
  end

  defp app do
    config = Mix.Project.config()

    test_paths =
      Enum.map(config[:test_paths] || Enum.filter(["test"], &File.dir?/1), &Path.expand/1)

    %{
      name: config[:app],
      dir: File.cwd!(),
      sources: Enum.map(config[:elixirc_paths], &Path.expand/1),
      test_paths: test_paths,
      tests: test_files(config, config[:test_load_filters])
    }
  end

  defp test_files(config, filters) do
    pattern = config[:test_pattern] || if(filters, do: "*.{ex,exs}", else: "*_test.exs")

    for file <- Mix.Utils.extract_files(config[:test_paths] || ["test"], pattern),
        filters == nil or Enum.any?(filters, &filter?(&1, file)),
        do: Path.expand(file)
  end

  defp filter?(filter, file) when is_function(filter), do: filter.(file)
  defp filter?(filter, file) when is_binary(filter), do: filter == file
  defp filter?(pattern, file), do: file =~ pattern

  defp explained(cause, fun) do
    fun.()
  catch
    kind, reason -> raise Failure, "#{cause}\n#{Failure.describe(kind, reason, __STACKTRACE__)}"
  end
end
