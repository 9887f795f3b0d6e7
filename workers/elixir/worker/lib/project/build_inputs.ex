defmodule Kalku.Project.BuildInputs do
  @moduledoc """
  Digests of what a build was made from. Mix goes by modification times, which say nothing about
  another checkout, and it never looks for edits in a fetched dependency.
  """

  alias Kalku.Files
  alias Kalku.Project.Graph

  @not_source ~w(.git _build node_modules doc test)
  @compiled ~w(.ex .exs .erl .hrl .xrl .yrl .eex .heex .src .config .c .h .cpp .rs)

  @doc "A digest of each dependency. Those in `fetched`, a folder or `nil`, count by their lock alone."
  @spec dependencies(Path.t() | nil) :: %{atom => binary}
  def dependencies(fetched) do
    for %{app: name, opts: options} <- Mix.Dep.cached(), !options[:from_umbrella], into: %{} do
      folder = Files.real(options[:dest])
      editable? = fetched == nil or not Files.inside?(options[:dest], fetched)

      files =
        for {path, _} <- if(editable?, do: sources(folder), else: []),
            do: {Path.relative_to(path, folder), Files.digest(path)}

      {name, :erlang.md5(:erlang.term_to_binary({options[:lock], files}))}
    end
  end

  @doc "Whether a dependency's source was edited after a build of it was made."
  @spec edited_since?(Path.t(), Path.t()) :: boolean
  def edited_since?(source, build) do
    built = Enum.max(for({_, stat} <- Files.walk(build), do: stat.mtime), fn -> nil end)
    built != nil and Enum.any?(sources(source), fn {_, stat} -> stat.mtime > built end)
  end

  defp sources(folder) do
    for {path, %{type: :regular}} = entry <- Files.walk(Files.real(folder), @not_source),
        Path.extname(path) in @compiled,
        do: entry
  end

  @doc "The digest of each Elixir file that was compiled."
  @spec elixir_files() :: %{Path.t() => binary | nil}
  def elixir_files, do: Map.new(Graph.files(), &{Path.relative_to_cwd(&1), Files.digest(&1)})

  @doc "The digest of each other file that went into the project's own applications."
  @spec other_files() :: %{Path.t() => binary | nil}
  def other_files do
    apps = ["." | Map.values(Mix.Project.apps_paths() || %{})]
    parts = ["mix.exs", "config", "include" | Mix.Project.config()[:erlc_paths]]

    files =
      for app <- apps,
          part <- parts,
          {path, %{type: :regular}} <- Files.walk(Path.expand(part, app)),
          do: path

    Map.new(files ++ Graph.resources(), &{Path.relative_to_cwd(&1), Files.digest(&1)})
  end
end
