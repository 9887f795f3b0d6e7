defmodule Kalku.Project.Graph do
  @moduledoc """
  Who uses whom, as a compiler tracer sees it. It is saved with the build, so that it stays
  whole while Mix compiles only what changed.

  A file needs another at `:compile` time, at `:run` time, or for what it `:exports`: its
  structs, imported functions and doctests.
  """

  alias Kalku.Store

  @table __MODULE__

  @environment_calls ~w(get_env fetch_env fetch_env! tmp_dir tmp_dir! cmd shell)a

  @spec start(String.t()) :: :ok
  def start(tree) do
    :ets.new(@table, [:named_table, :public, :ordered_set, write_concurrency: true])
    :persistent_term.put(__MODULE__, {tree <> "/", Mix.Project.deps_path() <> "/"})
    :persistent_term.put({__MODULE__, :temp}, System.tmp_dir!())
  end

  @spec save() :: :ok
  def save, do: Store.write(path(), export())

  @spec load() :: term
  def load, do: with({:ok, facts} <- Store.read(path()), do: merge(facts))

  @spec export() :: [tuple]
  def export, do: :ets.tab2list(@table)

  @doc "Adds the facts about files that are still there."
  @spec merge([tuple]) :: true
  def merge(facts) do
    by_file = Enum.group_by(facts, fn {{file, _, _}} -> file end)

    :ets.insert(
      @table,
      for({file, facts} <- by_file, File.exists?(absolute(file)), fact <- facts, do: fact)
    )
  end

  @spec traced((() -> result)) :: result when result: term
  def traced(compile) do
    Code.put_compiler_option(:tracers, [__MODULE__])
    compile.()
  after
    Code.put_compiler_option(:tracers, [])
  end

  @doc false
  @spec trace(term, Macro.Env.t()) :: :ok
  def trace(event, env) do
    {tree, deps} = :persistent_term.get(__MODULE__)

    if String.starts_with?(env.file, tree) and not String.starts_with?(env.file, deps) do
      file = relative(home(env))

      if event == :start and absolute(file) == env.file,
        do: :ets.match_delete(@table, {{file, :_, :_}})

      :ets.insert(@table, for({kind, value} <- facts(event, env), do: {{file, kind, value}}))
    end

    :ok
  end

  # A doctest is compiled under a made-up name, and belongs to the file that this process is compiling.
  defp home(%{module: nil, file: file}) do
    Process.put(:kalku_compiling, file)
    file
  end

  defp home(%{file: file}) do
    compiling = Process.get(:kalku_compiling, file)
    if file == compiling or File.regular?(file), do: file, else: compiling
  end

  defp facts({:on_module, binary, _}, env) do
    {:ok, {_, [attributes: attributes]}} = :beam_lib.chunks(binary, [:attributes])
    resources = List.flatten(Keyword.get_values(attributes, :external_resource))

    [defines: env.module] ++
      for(resource <- resources, do: {:resource, relative(Path.expand(resource))}) ++
      if(anchored?(binary, env.file), do: [anchored: true], else: []) ++
      if(holds?(binary, env.file, [temp()]), do: [reads: :environment], else: [])
  end

  # A configured module may be called as the file compiles, which no other event shows.
  defp facts({:compile_env, app, [key | _], value}, _env),
    do: [{:config, {app, key}} | for(module <- atoms(value), do: {:compile, module})]

  defp facts({:remote_function, _, System, name, _}, %{function: nil})
       when name in @environment_calls,
       do: [reads: :environment]

  defp facts({:remote_function, _, File, _, _}, %{function: nil}), do: [reads: :files]

  defp facts({kind, meta, module, name, _}, _env) when kind in [:remote_macro, :imported_macro] do
    if module == ExUnit.DocTest, do: Process.put(:kalku_doctest_line, meta[:line])
    [compile: module, macro: {module, name}]
  end

  defp facts({:imported_function, _, module, _, _}, env),
    do: [{time(env), module}, exports: module]

  defp facts({:remote_function, _, module, _, _}, env), do: [{time(env), module}]
  defp facts({:struct_expansion, _, module, _}, _env), do: [exports: module]

  defp facts({:alias_reference, meta, module}, env) do
    doctest? = meta[:line] != nil and meta[:line] == Process.get(:kalku_doctest_line)
    if doctest?, do: [exports: module, run: module], else: [{time(env), module}]
  end

  defp facts(_event, _env), do: []

  defp time(env), do: if(env.function, do: :run, else: :compile)

  defp atoms(term) when is_atom(term), do: [term]
  defp atoms(term) when is_tuple(term), do: atoms(Tuple.to_list(term))
  defp atoms(term) when is_map(term), do: atoms(:maps.values(term))
  defp atoms([head | tail]), do: atoms(head) ++ atoms(tail)
  defp atoms(_term), do: []

  @doc "Whether a module holds a path of this worker's tree or `TMPDIR`, besides that of its source."
  @spec anchored?(binary, String.t()) :: boolean
  def anchored?(binary, file) do
    {tree, _} = :persistent_term.get(__MODULE__)
    holds?(binary, file, [String.trim_trailing(tree, "/"), temp()])
  end

  defp holds?(binary, file, paths) do
    {:ok, _, chunks} = :beam_lib.all_chunks(binary)

    Enum.any?(chunks, fn
      {~c"LitT", <<size::32, table::binary>>} ->
        literals = if size == 0, do: table, else: :zlib.uncompress(table)
        literals |> String.replace(file, "") |> String.contains?(paths)

      {~c"StrT", strings} ->
        String.contains?(strings, paths)

      _ ->
        false
    end)
  end

  defp temp, do: :persistent_term.get({__MODULE__, :temp})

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

  @spec anchored() :: [String.t()]
  def anchored,
    do: for([file] <- :ets.match(@table, {{:"$1", :anchored, :_}}), do: absolute(file))

  @spec macro_names() :: MapSet.t(atom)
  def macro_names, do: MapSet.new(:ets.match(@table, {{:_, :macro, {:_, :"$1"}}}), &hd/1)

  @doc "What one file `:defines`, needs in one of the three ways, or expands as a `:macro`."
  @spec of(String.t(), atom) :: [term]
  def of(file, kind), do: Enum.map(:ets.match(@table, {{relative(file), kind, :"$1"}}), &hd/1)

  @doc "Every need of one file for another."
  @spec edges() :: [{String.t(), :compile | :run | :exports, String.t()}]
  def edges do
    facts = export()
    homes = for {{file, :defines, module}} <- facts, into: %{}, do: {module, file}

    for {{file, kind, module}} when kind in [:compile, :run, :exports] <- facts,
        home = homes[module],
        home != file,
        uniq: true,
        do: {absolute(file), kind, absolute(home)}
  end

  defp path, do: Path.join(Mix.Project.build_path(), "kalku.graph")

  defp relative(file),
    do: String.replace_prefix(file, elem(:persistent_term.get(__MODULE__), 0), "")

  defp absolute(file), do: elem(:persistent_term.get(__MODULE__), 0) <> file
end
