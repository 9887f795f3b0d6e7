defmodule Kalku.Project.BuildCache do
  @moduledoc "Keeps the project's test build, and the dependencies that kalku fetched, from run to run."

  alias Kalku.{Files, Store}
  alias Kalku.Project.{BuildInputs, Graph, Tracer}
  alias Kalku.Run.Globals

  @doc """
  Brings the last build into the tree, calls `fetch` and `compile`, and keeps the result.
  The project's configuration must be loaded.
  """
  @spec around(map, (() -> boolean), (() -> term)) :: :ok
  def around(hello, fetch, compile) do
    {build, deps} = {Mix.Project.build_path(), Mix.Project.deps_path()}
    entry = Path.join([hello["cache"], "builds", name(hello)])
    own_deps? = not File.exists?(deps)
    if own_deps?, do: unpack(entry <> ".deps", deps, hello)
    fetched? = fetch.()

    inputs = %{
      origin: hello["origin"],
      dependencies: BuildInputs.dependencies(if own_deps?, do: deps),
      config: Globals.read().env
    }

    cached = restore(entry <> ".build", build, inputs, hello)
    compile.()
    if own_deps? and fetched?, do: pack(entry <> ".deps", deps, File.read(lockfile()), hello)
    made_from = describe(inputs)
    if made_from != cached, do: pack(entry <> ".build", build, made_from, hello)
    :erlang.garbage_collect()
    :ok
  end

  # Of the configuration, only the keys that `Application.compile_env/3` read are in the build.
  defp describe(inputs) do
    Map.merge(inputs, %{
      config: Map.new(Graph.config_keys(), &{&1, Map.fetch(inputs.config, &1)}),
      elixir_files: BuildInputs.elixir_files(),
      other_files: BuildInputs.other_files()
    })
  end

  # Returns what the restored build was made from, or `nil`.
  defp restore(entry, build, inputs, hello) do
    # `run.setup` may have compiled, and fetching leaves marks in the build folder.
    compiled? = Path.wildcard(Path.join(build, "lib/*/ebin")) != []

    case not compiled? and Store.read(entry) do
      {:ok, {cached, archive}} ->
        extract(archive, build, hello)
        Graph.load()
        expire(build, cached, describe(inputs))
        cached

      _ ->
        unless compiled?, do: borrow_dependencies(build, hello)
        remove(build, own_apps())
        nil
    end
  end

  defp expire(build, cached, now) do
    # Mix lists each dependency after those that it needs.
    stale =
      Enum.reduce(Mix.Dep.cached(), [], fn %{app: name, deps: needs}, stale ->
        changed? = cached.dependencies[name] != now.dependencies[name]
        if changed? or Enum.any?(needs, &(&1.app in stale)), do: [name | stale], else: stale
      end)

    if stale == [] and Enum.all?([:origin, :config, :other_files], &(cached[&1] == now[&1])) do
      # Mix compares content only for a file that is newer than its build.
      for {file, digest} <- now.elixir_files,
          digest != cached.elixir_files[file],
          do: File.touch!(file)
    else
      remove(build, stale ++ own_apps())
    end
  end

  defp remove(build, apps), do: Enum.each(apps, &File.rm_rf!(Path.join([build, "lib", "#{&1}"])))

  defp own_apps, do: Map.keys(Mix.Project.apps_paths() || %{Mix.Project.config()[:app] => "."})

  # The name leaves the checkout's path out, so that a fresh checkout finds its dependencies.
  # It covers the modules that decide the entry's format.
  defp name(hello) do
    identity =
      {hello["project"], Mix.Project.get(), File.read(Mix.Project.config()[:lockfile]),
       Path.relative_to_cwd(Mix.Project.deps_path()), Mix.target(), System.version(),
       System.otp_release(), Enum.map([__MODULE__, BuildInputs, Tracer], & &1.module_info(:md5))}

    identity |> :erlang.term_to_binary() |> :erlang.md5() |> Base.encode16(case: :lower)
  end

  # The user's build links to their dependencies by relative paths, which must hold in the copy.
  defp borrow_dependencies(build, hello) do
    deps = Mix.Project.deps_path()
    users = &Path.join(hello["origin"], Path.relative_to(&1, hello["tree"]))
    built = &Path.join([build, "lib", &1])
    fetched = for name <- Files.list(users.(deps)), do: {name, users.(Path.join(deps, name))}

    beside =
      for {name, folder} <- Mix.Project.deps_paths(),
          not Files.inside?(folder, hello["tree"]),
          do: {Atom.to_string(name), folder}

    edited? = fn {name, source} -> BuildInputs.edited_since?(source, users.(built.(name))) end

    unless Enum.any?(fetched ++ beside, edited?) do
      for {name, _} <- fetched ++ beside, not File.exists?(built.(name)) do
        Files.copy(Files.real(users.(built.(name))), built.(name))
      end
    end
  end

  defp pack(entry, folder, description, hello) do
    with {_, 0} <- System.cmd("tar", ["-cf", archive_path(hello), "-C", folder, "."]),
         do: Store.write(entry, {description, File.read!(archive_path(hello))})

    File.rm(archive_path(hello))
  end

  # A project with no lock file gets the one that fetching wrote, or Mix would fetch again.
  defp unpack(entry, folder, hello) do
    with {:ok, {lock, archive}} <- Store.read(entry) do
      extract(archive, folder, hello)
      with {:ok, text} <- lock, do: File.write(lockfile(), text, [:exclusive])
    end
  end

  defp lockfile, do: Mix.Project.config()[:lockfile]

  defp extract(archive, folder, hello) do
    File.mkdir_p!(folder)
    File.write!(archive_path(hello), archive)
    {_, 0} = System.cmd("tar", ["-xpf", archive_path(hello), "-C", folder])
    File.rm!(archive_path(hello))
  end

  defp archive_path(hello), do: Path.join(hello["scratch"], "build.tar")
end
