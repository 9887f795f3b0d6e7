defmodule Kalku.Project.BuildCache do
  @moduledoc """
  Keeps the project's test build, and dependencies that kalku fetched, from run to run.
  Mix decides what is out of date in them.
  """

  alias Kalku.Project.Graph

  @doc "Brings the last build into the tree, compiles, and keeps the result."
  @spec around(map, (() -> term)) :: :ok
  def around(hello, compile) do
    {build, deps} = {Mix.Project.build_path(), Mix.Project.deps_path()}
    kept = Path.join([hello["cache"], "builds", name(hello)])
    own_deps? = not File.exists?(deps)
    if own_deps?, do: copy(Path.join(kept, "deps"), deps)

    unless File.exists?(build) or copy(Path.join(kept, "build"), build) do
      borrow_dependencies(
        Path.join(hello["origin"], Path.relative_to(build, hello["tree"])),
        build,
        deps
      )
    end

    expire(build, hello)
    compile.()
    digests = Map.new(Graph.files(), &{Path.relative_to(&1, hello["tree"]), digest(&1)})
    File.write!(stamp(build), :erlang.term_to_binary({hello["origin"], digests}))
    keep(kept, [{build, "build"} | if(own_deps?, do: [{deps, "deps"}], else: [])])
  end

  # Mix trusts a file that is older than its build, which says nothing of another checkout's.
  defp expire(build, hello) do
    {origin, digests} =
      case File.read(stamp(build)) do
        {:ok, saved} -> :erlang.binary_to_term(saved)
        {:error, _} -> {nil, %{}}
      end

    for {file, old} <- digests,
        path = Path.join(hello["tree"], file),
        digest(path) not in [old, nil] do
      File.touch!(path)
    end

    if origin != hello["origin"],
      do: Enum.each(own_apps(), &File.rm_rf!(Path.join([build, "lib", "#{&1}"])))
  end

  defp stamp(build), do: Path.join(build, "kalku.stamp")
  defp digest(file), do: if(File.regular?(file), do: :erlang.md5(File.read!(file)))

  defp own_apps, do: Map.keys(Mix.Project.apps_paths() || %{Mix.Project.config()[:app] => "."})

  # The name leaves the checkout's path out, so that a fresh checkout finds its dependencies.
  defp name(hello) do
    identity =
      {hello["project"], Mix.Project.get(), File.read("mix.lock"), System.version(),
       System.otp_release()}

    identity |> :erlang.term_to_binary() |> :erlang.md5() |> Base.encode16(case: :lower)
  end

  defp borrow_dependencies(theirs, build, deps) do
    with {:ok, names} <- File.ls(deps) do
      for name <- names,
          do: copy(Path.join([theirs, "lib", name]), Path.join([build, "lib", name]))
    end
  end

  # Another run may be reading what is kept, so it is replaced by renaming, never changed.
  defp keep(kept, folders) do
    draft = "#{kept}-#{System.pid()}-#{System.os_time()}"
    for {folder, name} <- folders, do: copy(folder, Path.join(draft, name))
    File.rename(kept, draft <> "-old")
    File.rename(draft, kept)
    Enum.each([draft, draft <> "-old"], &File.rm_rf/1)
  end

  # Mix reads modification times, which File.cp_r does not keep.
  defp copy(from, to) do
    with true <- File.dir?(from), :ok <- File.mkdir_p(Path.dirname(to)) do
      {_, status} = System.cmd("cp", ["-RPp", from, to], stderr_to_stdout: true)
      if status != 0, do: File.rm_rf(to)
      status == 0
    else
      _ -> false
    end
  end
end
