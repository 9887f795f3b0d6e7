defmodule Kalku.Project do
  @moduledoc "The Mix project, loaded into this VM as `mix test` would load it."

  alias Kalku.{Failure, Wire}
  alias Kalku.Project.{BuildCache, Graph, TestCommand}

  defstruct [:tree, :dir, :apps, :command]

  @type app :: %{
          name: atom,
          dir: String.t(),
          sources: [String.t()],
          test_paths: [String.t()],
          tests: [String.t()]
        }
  @type t :: %__MODULE__{tree: String.t(), dir: String.t(), apps: [app], command: TestCommand.t()}

  # The lead has checked the dependencies, and these checks would start git.
  @unchecked ~w(--no-compile --no-deps-check --no-archives-check)

  @doc "The lead fetches and compiles; the others find its work in their copy of the tree."
  @spec load(map) :: t
  def load(hello) do
    dir = Path.expand(hello["project"], hello["tree"])
    File.cd!(dir)
    enter_mix(hello["worker"])
    Graph.start(hello["tree"])

    if hello["lead"] do
      BuildCache.around(hello, fn -> compile(hello) end)
    else
      Graph.load()
      Mix.Task.run("loadconfig")
      Mix.Task.run("compile", @unchecked)
    end

    # Mix 1.15 and newer take what the project does not list off the code path.
    Code.append_path(Path.join(Path.dirname(:code.lib_dir(:elixir)), "ex_unit/ebin"))
    Mix.Task.run("app.config", @unchecked)
    command = TestCommand.read(hello["settings"]["test_args"] || [])
    %__MODULE__{tree: hello["tree"], dir: dir, apps: apps(), command: command}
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

  @spec role(t, String.t()) :: :source | :test | :unbuilt
  def role(project, path) do
    under? = &(path == &1 or String.starts_with?(path, &1 <> "/"))

    app = app_of(project, path)

    cond do
      Enum.any?(app.test_paths -- app.sources, under?) -> :test
      Enum.any?(app.sources, under?) -> :source
      true -> :unbuilt
    end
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

  defp enter_mix(worker) do
    System.put_env(%{"MIX_ENV" => "test", "MIX_TEST_PARTITION" => "#{worker}"})
    # These would send the build, or the dependencies, out of the worker's own copy.
    Enum.each(~w(MIX_BUILD_PATH MIX_BUILD_ROOT MIX_DEPS_PATH MIX_EXS), &System.delete_env/1)
    Mix.start()
    Mix.Local.append_archives()
    Application.load(:ex_unit)

    explained("mix.exs cannot be loaded; fix it, so that `mix test` runs", fn ->
      Code.compile_file("mix.exs")
    end)

    Mix.Project.get() ||
      raise Failure, "mix.exs defines no Mix project; add `use Mix.Project` to it"
  end

  defp compile(hello) do
    explained("the configuration cannot be loaded; fix it, so that `mix test` runs", fn ->
      Mix.Task.run("loadconfig")
    end)

    unless hello["setup_ran"], do: fetch(hello["install"])
    Graph.load()

    explained("the project does not compile; fix it, so that `mix test` runs", fn ->
      case Graph.traced(fn ->
             Mix.Task.run("compile", ~w(--return-errors --no-warnings-as-errors))
           end) do
        {:error, diagnostics} -> raise Failure, Failure.diagnostics(diagnostics)
        _ -> Graph.save()
      end
    end)
  end

  defp fetch(install?) do
    missing = missing_dependencies()

    if missing != [] do
      Wire.tell(:progress, message: "fetching #{Enum.join(missing, ", ")} with mix deps.get")

      if install? and Mix.path_for(:archives) |> Path.join("hex*") |> Path.wildcard() == [],
        do: install_hex()

      {output, status} = mix(~w(deps.get --only test))

      if status != 0 do
        raise Failure,
              "`mix deps.get` could not fetch #{Enum.join(missing, ", ")}; run it in the project first, " <>
                "or name a command that does in run.setup\n#{String.slice(output, -1_500..-1//1)}"
      end

      Mix.Local.append_archives()
      Mix.Dep.clear_cached()
    end
  end

  # Without Hex, Mix cannot even list a dependency that comes from it.
  defp missing_dependencies do
    for dependency <- Mix.Dep.cached(),
        unfetched?(Mix.Dep.check_lock(dependency).status),
        dependency.scm.fetchable?(),
        do: dependency.app
  rescue
    Mix.Error -> ["the dependencies"]
  end

  defp unfetched?({status, _detail}), do: unfetched?(status)
  defp unfetched?(status), do: status in [:unavailable, :nolock, :lockmismatch, :lockoutdated]

  defp install_hex do
    for tool <- ~w(local.hex local.rebar), do: mix([tool, "--force"])
  end

  # Mix may ask a question, and must find nobody to answer it. It must also read paths as
  # this VM does, in any locale, or the lock that it writes names another repository.
  defp mix(args) do
    System.cmd("sh", ["-c", ~S(exec mix "$@" </dev/null), "mix" | args],
      env: [{"ELIXIR_ERL_OPTIONS", "#{System.get_env("ELIXIR_ERL_OPTIONS")} +fnu"}],
      stderr_to_stdout: true
    )
  end

  defp apps do
    if paths = Mix.Project.apps_paths() do
      for %{app: name} <- Mix.Dep.cached(), path = paths[name] do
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
