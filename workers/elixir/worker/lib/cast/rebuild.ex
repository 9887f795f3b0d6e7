defmodule Kalku.Cast.Rebuild do
  @moduledoc """
  The slow path: compiles the patched file, then the files that used it as they compiled.

  What is compiled is kept on disk, since a wekufe is often cast again. Test files wait until
  one of their tests is about to run.
  """

  alias Kalku.{BeamFiles, Compiler, Project, State, Store, Watchdog}
  alias Kalku.Cast.Beam
  alias Kalku.Project.{Dependents, Graph}
  alias Kalku.Run.Boot

  defstruct [:name, round: 0, stale_tests: [], loaded: %{}]

  @type t :: %__MODULE__{name: term, stale_tests: [String.t()], loaded: %{String.t() => [module]}}
  @type ending :: :ok | :equivalent | {:error, String.t()} | Watchdog.stop()

  # The change may make the compiler itself loop, or allocate without end.
  # Its deadline is a multiple of what the build took for all files with the same extension.
  @compiler_heap_mb 2_048
  @compiler_slack 5
  @compiler_floor_ms 2_000

  @doc "Compiles and loads a file and its dependents. `patched` is its new text, or `nil` for a control."
  @spec load(State.t(), String.t(), binary | nil) :: {ending, t}
  def load(state, file, patched) do
    rebuild = %__MODULE__{name: {file, patched}}

    with {{:ok, plain}, _} <- step(state, %__MODULE__{name: {file, nil}}, file, nil),
         {{:ok, modules}, rebuild} <- step(state, rebuild, file, patched) do
      exports_changed? = Beam.exports(modules) != Beam.exports(plain)

      if patched != nil and Beam.code(modules) == Beam.code(plain),
        do: {:equivalent, rebuild},
        else: dependents(state, rebuild, [file], if(exports_changed?, do: [file], else: []))
    end
  end

  # `exporters` are the files of `changed` that have a new struct, or other functions to import.
  defp dependents(%{graph: graph} = state, rebuild, changed, exporters) do
    direct = Enum.flat_map(exporters, &Dependents.of_exports(graph, &1))
    causes = if rebuild.round == 0, do: changed ++ direct, else: direct
    {patched_file, _} = rebuild.name
    stale = Enum.uniq(direct ++ Dependents.compile_time(graph, causes)) -- [patched_file]
    {tests, others} = Enum.split_with(stale, &(&1 in Project.tests(state.project)))
    others = Enum.reject(others, &(Path.basename(&1) == "test_helper.exs"))
    before = Map.new(others, &{&1, structs(&1)})
    rebuild = %{rebuild | stale_tests: Enum.uniq(rebuild.stale_tests ++ tests)}

    # A struct's defaults are copied into every file that builds one.
    with {:ok, rebuild} <- steps(state, rebuild, others) do
      case Enum.filter(others -- changed, &(structs(&1) != before[&1])) do
        [] -> {:ok, rebuild}
        next -> dependents(state, %{rebuild | round: rebuild.round + 1}, changed ++ next, next)
      end
    end
  end

  defp structs(file) do
    for module <- Graph.of(file, :defines),
        Code.ensure_loaded?(module) and function_exported?(module, :__struct__, 0),
        do: module.__struct__()
  end

  @doc "The test files that must be compiled before a test of this one runs."
  @spec pending(t | nil, State.t(), String.t()) :: [String.t()]
  def pending(rebuild, _session, _file) when rebuild == nil or rebuild.stale_tests == [], do: []

  def pending(rebuild, state, file) do
    reachable = Dependents.reachable(state.graph, file)
    Enum.filter(rebuild.stale_tests, &(&1 in reachable and not is_map_key(rebuild.loaded, &1)))
  end

  @spec steps(State.t(), t, [String.t()]) :: {ending, t}
  def steps(state, rebuild, files) do
    result =
      state.graph
      |> Dependents.layers(files)
      |> Enum.concat()
      |> Enum.reduce_while({:ok, rebuild}, fn file, {ending, rebuild} ->
        case step(state, rebuild, file, nil) do
          {{:ok, _}, rebuild} ->
            {:cont, {ending, rebuild}}

          # Test support that no longer compiles has caught the change, if the program itself compiles.
          {{:error, message}, rebuild} = failure ->
            if support?(state.project, file),
              do: {:cont, {{:raised, message}, rebuild}},
              else: {:halt, failure}

          failure ->
            {:halt, failure}
        end
      end)

    Boot.clear_queue()
    result
  end

  defp support?(project, file),
    do:
      Path.extname(file) == ".ex" and Project.role(project, file) == :test and
        file not in Project.tests(project)

  defp step(state, rebuild, file, text) do
    kept = Path.join(store(state), digest({rebuild.name, rebuild.round, file}))

    result =
      with :error <- Store.read(kept), do: compile(state, file, text || File.read!(file), kept)

    with {:ok, modules} <- result, do: install(state, file, modules)

    # A compile that fails may have loaded some of the file's modules first.
    made = with {:ok, modules} <- result, do: Keyword.keys(modules), else: (_ -> [])

    in_memory = Keyword.keys(state.plan.modules[Path.relative_to(file, state.project.tree)] || [])

    {result,
     put_in(rebuild.loaded[file], Enum.uniq(made ++ in_memory ++ Graph.of(file, :defines)))}
  end

  defp install(state, file, modules) do
    if Path.extname(file) == ".ex",
      do: BeamFiles.put_wekufe(state, modules),
      else: Compiler.load(modules)
  end

  defp compile(%{project: project} = state, file, text, kept) do
    usual_ms = div(state.plan.compile_us[Path.extname(file)], 1000)

    limits = [
      deadline: @compiler_floor_ms + @compiler_slack * usual_ms,
      heap_mb: @compiler_heap_mb
    ]

    watched = fn -> Watchdog.run(fn -> Compiler.compile(file, text) end, limits) end

    case Project.within(project, Project.app_of(project, file), fn ->
           Compiler.unoptimised(watched)
         end) do
      {{:ok, {:ok, modules}}, _} ->
        Store.write(kept, modules)
        {:ok, modules}

      {{:ok, {:error, message, _lines}}, _} ->
        {:error, message}

      {{:raised, message}, _} ->
        {:error, message}

      {stop, _} ->
        stop
    end
  end

  @doc "Puts back the modules that `build` left."
  @spec restore(t, State.t()) :: term
  def restore(rebuild, state) do
    BeamFiles.remove(state, :wekufe)

    for {file, modules} <- rebuild.loaded do
      {in_memory, others} = Enum.split_with(modules, &is_map_key(state.in_memory, &1))
      BeamFiles.load(state, Map.take(state.in_memory, in_memory))
      lost = Enum.reject(others, &Compiler.reload/1)
      Enum.each(lost, &:code.delete/1)
      if lost != [] and Path.extname(file) == ".exs", do: Compiler.compile(file, File.read!(file))
    end

    Boot.clear_queue()
  end

  @doc "Deletes what earlier builds and casts compiled, which an edit or a killed worker leaves out of date."
  @spec forget(State.t()) :: term
  def forget(state) do
    File.rm_rf!(store(state))
    BeamFiles.remove_all(state)
  end

  defp store(state), do: Path.join(state.hello["scratch"], "compiled")

  defp digest(term), do: term |> :erlang.term_to_binary() |> :erlang.md5() |> Base.encode16()
end
