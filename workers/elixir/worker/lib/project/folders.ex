defmodule Kalku.Project.Folders do
  @moduledoc """
  Keeps all that Mix writes inside the worker's copy, wherever variables, `mix.exs` or links
  point. It works through the environment, so it also holds for a Mix that a test starts.
  """

  alias Kalku.Files

  @doc "Drops the variables that name the user's build folders. Call it before `mix.exs` is loaded."
  @spec reset_variables(map) :: :ok
  def reset_variables(hello) do
    Enum.each(~w(MIX_BUILD_PATH MIX_BUILD_ROOT MIX_EXS REBAR_BASE_DIR), &System.delete_env/1)
    System.put_env("MIX_INSTALL_DIR", Path.join(hello["scratch"], "mix_install"))
  end

  @doc """
  Moves the build and the dependencies into the copy if they lie outside it. Returns the user's
  folder of dependencies in that case, and otherwise `nil`.
  """
  @spec confine(map) :: Path.t() | nil
  def confine(hello) do
    if outside?(Mix.Project.build_path(), hello),
      do: System.put_env("MIX_BUILD_ROOT", Path.expand(".kalku-build"))

    if outside?(Mix.Project.deps_path(), hello) do
      setting = System.get_env("MIX_DEPS_PATH") || Mix.Project.config()[:deps_path]
      users = Files.real(Path.expand(setting, Path.join(hello["origin"], hello["project"])))
      copy = Path.expand(".kalku-deps")
      System.put_env("MIX_DEPS_PATH", copy)
      if hello["lead"], do: Files.copy(users, copy)
      users
    end
  end

  @doc "The folders outside the copy that hold code which the tests load."
  @spec outside_trees(map, [Path.t()]) :: [Path.t()]
  def outside_trees(hello, sources) do
    libraries = String.split(System.get_env("ERL_LIBS", ""), ":", trim: true)
    outside(Map.values(Mix.Project.deps_paths()) ++ sources ++ libraries, hello)
  end

  @doc "The files outside the copy that the build reads."
  @spec outside_files(map, [Path.t()]) :: [Path.t()]
  def outside_files(hello, resources) do
    files = [Mix.Project.config()[:lockfile] | Mix.Project.config_files()] ++ resources
    outside(files, hello)
  end

  defp outside(paths, hello),
    do: for(path <- paths, outside?(path, hello), uniq: true, do: Files.real(path))

  defp outside?(path, hello), do: not Files.inside?(Files.real(path), Files.real(hello["tree"]))
end
