defmodule Kalku.Project.Tracer do
  @moduledoc "A compiler tracer that records in `Kalku.Project.Graph` what each file defines, uses and reads."

  alias Kalku.Files
  alias Kalku.Project.Graph

  @environment_calls ~w(get_env fetch_env fetch_env! tmp_dir tmp_dir! cmd shell)a

  @spec start(String.t()) :: :ok
  def start(tree) do
    Graph.start(tree)

    :persistent_term.put(__MODULE__, %{
      tree: tree,
      deps: Mix.Project.deps_path(),
      temp: System.tmp_dir!()
    })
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
    %{tree: tree, deps: deps} = folders()

    if Files.inside?(env.file, tree) and not Files.inside?(env.file, deps) do
      file = source_file(env)
      if event == :start and file == env.file, do: Graph.forget(file)
      Graph.add(file, facts(event, env))
    end

    :ok
  end

  # A doctest is compiled under a made-up name, and belongs to the file that this process is compiling.
  defp source_file(%{module: nil, file: file}) do
    Process.put(:kalku_compiling, file)
    file
  end

  defp source_file(%{file: file}) do
    compiling = Process.get(:kalku_compiling, file)
    if file == compiling or File.regular?(file), do: file, else: compiling
  end

  defp facts({:on_module, binary, _}, env) do
    {:ok, {_, [attributes: attributes]}} = :beam_lib.chunks(binary, [:attributes])
    resources = List.flatten(Keyword.get_values(attributes, :external_resource))

    [defines: env.module] ++
      for(resource <- resources, do: {:resource, Graph.relative(Path.expand(resource))}) ++
      if(path_dependent?(binary, env.file), do: [path_dependent: true], else: []) ++
      if(holds?(binary, env.file, [folders().temp]), do: [reads: :environment], else: [])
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
    do: [{phase(env), module}, exports: module]

  defp facts({:remote_function, _, module, _, _}, env), do: [{phase(env), module}]
  defp facts({:struct_expansion, _, module, _}, _env), do: [exports: module]

  defp facts({:alias_reference, meta, module}, env) do
    doctest? = meta[:line] != nil and meta[:line] == Process.get(:kalku_doctest_line)
    if doctest?, do: [exports: module, run: module], else: [{phase(env), module}]
  end

  defp facts(_event, _env), do: []

  defp phase(env), do: if(env.function, do: :run, else: :compile)

  defp atoms(term) when is_atom(term), do: [term]
  defp atoms(term) when is_tuple(term), do: atoms(Tuple.to_list(term))
  defp atoms(term) when is_map(term), do: atoms(:maps.values(term))
  defp atoms([head | tail]), do: atoms(head) ++ atoms(tail)
  defp atoms(_term), do: []

  @doc "Whether a module holds a path of this worker's tree or `TMPDIR`, besides that of its source."
  @spec path_dependent?(binary, String.t()) :: boolean
  def path_dependent?(binary, file) do
    %{tree: tree, temp: temp} = folders()
    holds?(binary, file, [tree, temp])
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

  defp folders, do: :persistent_term.get(__MODULE__)
end
