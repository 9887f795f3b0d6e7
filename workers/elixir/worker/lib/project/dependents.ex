defmodule Kalku.Project.Dependents do
  @moduledoc "Which files must be compiled again after a change, and in what order."

  defstruct [:edges, :needs, :users]

  @type t :: %__MODULE__{}
  @type file :: String.t()

  @spec new([{file, atom, file}]) :: t
  def new(edges) do
    %__MODULE__{
      edges: edges,
      needs: Enum.group_by(edges, &elem(&1, 0), &elem(&1, 2)),
      users: Enum.group_by(edges, &elem(&1, 2), &elem(&1, 0))
    }
  end

  @doc "The other files whose compilation could run code from `files`."
  @spec compile_time(t, [file]) :: [file]
  def compile_time(graph, files) do
    affected = closure(files, graph.users, MapSet.new())

    for {user, :compile, used} <- graph.edges,
        used in affected,
        user not in files,
        uniq: true,
        do: user
  end

  @spec of_exports(t, file) :: [file]
  def of_exports(graph, file), do: for({user, :exports, ^file} <- graph.edges, do: user)

  @doc "A file and all the files whose code it could run."
  @spec reachable(t, file) :: MapSet.t(file)
  def reachable(graph, file), do: closure([file], graph.needs, MapSet.new())

  @doc "Groups files so that each comes after those its compilation could run."
  @spec layers(t, [file]) :: [[file]]
  def layers(graph, files) do
    early =
      Enum.group_by(
        Enum.reject(graph.edges, &match?({_, :run, _}, &1)),
        &elem(&1, 0),
        &elem(&1, 2)
      )

    among = MapSet.new(files)

    files
    |> Enum.group_by(fn file ->
      Map.get(early, file, [])
      |> closure(graph.needs, MapSet.new())
      |> MapSet.delete(file)
      |> Enum.count(&(&1 in among))
    end)
    |> Enum.sort()
    |> Enum.map(&elem(&1, 1))
  end

  defp closure([], _next, seen), do: seen

  defp closure([file | files], next, seen) do
    if file in seen,
      do: closure(files, next, seen),
      else: closure(Map.get(next, file, []) ++ files, next, MapSet.put(seen, file))
  end
end
