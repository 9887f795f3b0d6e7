defmodule Kalku.Project.Graph do
  @moduledoc """
  The dependency graph of the project's files, as `Kalku.Project.Tracer` records it. It is saved
  with the build, so that it stays whole while Mix compiles only what changed.

  A file needs another at `:compile` time, at `:run` time, or for what it `:exports`: its
  structs, imported functions and doctests.
  """

  alias Kalku.Store

  @table __MODULE__

  @spec start(String.t()) :: :ok
  def start(tree) do
    :ets.new(@table, [:named_table, :public, :ordered_set, write_concurrency: true])
    :persistent_term.put(__MODULE__, tree <> "/")
  end

  @spec save() :: :ok
  def save, do: Store.write(path(), export())

  @spec load() :: term
  def load, do: with({:ok, facts} <- Store.read(path()), do: merge(facts))

  @spec export() :: [tuple]
  def export, do: :ets.tab2list(@table)

  @doc "Adds exported facts, less those about files that no longer exist."
  @spec merge([tuple]) :: true
  def merge(facts) do
    by_file = Enum.group_by(facts, fn {{file, _, _}} -> file end)

    :ets.insert(
      @table,
      for({file, facts} <- by_file, File.exists?(absolute(file)), fact <- facts, do: fact)
    )
  end

  @doc "Adds facts about a file."
  @spec add(String.t(), [{atom, term}]) :: true
  def add(file, facts),
    do: :ets.insert(@table, for({kind, value} <- facts, do: {{relative(file), kind, value}}))

  @spec forget(String.t()) :: true
  def forget(file), do: :ets.match_delete(@table, {{relative(file), :_, :_}})

  @doc "The files whose compiled code may depend on something that the build cache does not compare."
  @spec volatile() :: [String.t()]
  def volatile do
    for [file, source] <- :ets.match(@table, {{:"$1", :reads, :"$2"}}),
        source == :environment or of(absolute(file), :resource) == [],
        uniq: true,
        do: absolute(file)
  end

  @doc "The files that modules name with `@external_resource`."
  @spec resources() :: [String.t()]
  def resources, do: for(path <- values(:resource), do: Path.expand(path, absolute("")))

  @doc "The keys of the application environment that were read at compile time."
  @spec config_keys() :: [{atom, term}]
  def config_keys, do: values(:config)

  defp values(kind), do: Enum.uniq(List.flatten(:ets.match(@table, {{:_, kind, :"$1"}})))

  @spec files() :: [String.t()]
  def files, do: for({{file, _, _}} <- export(), uniq: true, do: absolute(file))

  @spec path_dependent() :: [String.t()]
  def path_dependent,
    do: for([file] <- :ets.match(@table, {{:"$1", :path_dependent, :_}}), do: absolute(file))

  @spec macro_names() :: MapSet.t(atom)
  def macro_names, do: MapSet.new(:ets.match(@table, {{:_, :macro, {:_, :"$1"}}}), &hd/1)

  @doc "What one file `:defines`, needs in one of the three ways, or expands as a `:macro`."
  @spec of(String.t(), atom) :: [term]
  def of(file, kind), do: Enum.map(:ets.match(@table, {{relative(file), kind, :"$1"}}), &hd/1)

  @doc "Each dependency, as the file that has it, its kind, and the file that it is on."
  @spec edges() :: [{String.t(), :compile | :run | :exports, String.t()}]
  def edges do
    facts = export()
    files = for {{file, :defines, module}} <- facts, into: %{}, do: {module, file}

    for {{file, kind, module}} when kind in [:compile, :run, :exports] <- facts,
        definer = files[module],
        definer != file,
        uniq: true,
        do: {absolute(file), kind, absolute(definer)}
  end

  defp path, do: Path.join(Mix.Project.build_path(), "kalku.graph")

  @doc "A path from the tree's root, which is the same for all workers. One outside it stays absolute."
  @spec relative(String.t()) :: String.t()
  def relative(file), do: String.replace_prefix(file, :persistent_term.get(__MODULE__), "")

  defp absolute(file), do: :persistent_term.get(__MODULE__) <> file
end
