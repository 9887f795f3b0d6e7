defmodule Kalku.Build do
  @moduledoc """
  Answers `build`: compiles the mutant schemata, starts the project and loads its tests.

  Meanwhile the switches show which sites run in the compiler, and which as the project starts.
  A switch comes too late for code that the compiler has run, so such a site takes the slow path.
  The lead saves its results as the plan, which the other workers load.
  """

  alias Kalku.{BeamFiles, Compiler, Failure, Files, Project, State, Store, Switch}
  alias Kalku.Baseline.Report
  alias Kalku.Build.{Sources, TestFiles}
  alias Kalku.Cast.Rebuild
  alias Kalku.Project.{Dependents, Graph, Tracer}
  alias Kalku.Run.{Boot, Effects, Globals, SavedFiles, Setup, Snapshot, Teardown}

  @spec run(State.t(), [map], [map]) :: State.t()
  def run(state, sites, units) do
    state = if state.before_start, do: state, else: begin(state)
    state = %{state | graph: Dependents.new(Graph.edges())}
    if state.hello["lead"], do: lead(state, sites, units), else: follow(state, sites)
  end

  defp begin(state) do
    Compiler.configure()
    Switch.install(0)
    # A worker that was killed in mid-cast had the same scratch folder.
    Rebuild.forget(state)
    setup = Setup.run(state.project, stamp(state))
    {:ok, _} = Application.ensure_all_started(:ex_unit)
    %{state | setup: setup, before_start: Snapshot.take()}
  end

  defp shared_path(state), do: Path.join(state.hello["shared"], "elixir-build")
  defp stamp(state), do: Path.join(state.hello["scratch"], "stamp")

  # Entering a unit is counted under a key of its own, like a site that is never switched on.
  defp lead(state, sites, units) do
    entries =
      for {unit, key} <- Enum.with_index(units, length(sites) + 1),
          do: %{"key" => key, "file" => unit.file, "data" => unit.data}

    Switch.install(length(sites) + length(entries))
    switchable = Enum.filter(sites ++ entries, & &1["data"])
    state = Effects.traced(fn -> attempt(state, sites, switchable) end)
    state = put_in(state.plan[:entries], entries)
    Store.write(shared_path(state), {state.plan, Graph.export()})
    state
  end

  # A switch inside `quote` may not fit where the macro is used. The second try does without those.
  defp attempt(state, sites, switchable) do
    assemble(state, sites, switchable)
  rescue
    failure in Failure ->
      {quoted, others} = Enum.split_with(switchable, & &1["data"]["quoted"])
      if quoted == [], do: reraise(failure, __STACKTRACE__)
      Code.unrequire_files(Code.required_files())
      state |> State.stop(:kill) |> attempt(sites, others)
  end

  defp assemble(%{project: project} = state, sites, switchable) do
    Switch.drain()
    BeamFiles.remove(state, :schemata)

    volatile = Enum.filter(Graph.volatile(), &(Project.role(project, &1) == :source))
    files = Map.new(Map.keys(state.edited) ++ volatile, &{&1, []})
    files = Map.merge(files, by_file(project, sites, switchable))

    {sources_us, {modules, rewritten}} =
      :timer.tc(Sources, :compile, [state, files, :with_dependents])

    BeamFiles.put_schemata(state, modules)
    in_compiler = Switch.drain()
    state = save_temp(state)

    {start_us, state, start_effects} =
      observed(state, fn -> Tracer.traced(fn -> started(state) end) end)

    at_start = Switch.drain()
    before = lasting_state()
    kept = TestFiles.reusable(state, Map.keys(files))

    {tests_us, test_modules, loading_effects} =
      observed(state, fn -> Tracer.traced(fn -> TestFiles.load(project, kept) end) end)

    after_suite = Teardown.take()
    state = %{state | after_suite: after_suite ++ state.after_suite}
    loading_writes? = :writes in loading_effects
    modules = modules |> Map.merge(kept) |> Map.merge(test_modules)

    plan = %{
      sites: length(sites),
      compile_us: %{
        ".ex" => sources_us,
        ".exs" => max(tests_us, state.plan[:compile_us][".exs"] || 0)
      },
      modules:
        Map.new(modules, fn {file, list} -> {Path.relative_to(file, project.tree), list} end),
      path_dependent:
        for(
          {file, list} <- modules,
          Enum.any?(list, &Tracer.path_dependent?(elem(&1, 1), file)),
          do: Path.relative_to(file, project.tree)
        ),
      switched: MapSet.new(rewritten -- (Map.keys(in_compiler) ++ Map.keys(Switch.drain()))),
      at_start: MapSet.new(Map.keys(at_start)),
      start_steps: Report.steps(at_start, length(sites)),
      start_us: start_us + tests_us,
      start_outside?:
        :outside in start_effects or (loading_writes? and :outside in loading_effects),
      # Doctests read `.beam` files as they load, but only for the documentation.
      start_unseen?:
        :other_code in (start_effects ++ loading_effects) or :reads_beam in start_effects,
      start_writes?: :writes in start_effects or loading_writes?,
      loading_has_effects?: loading_writes? or after_suite != [] or lasting_state() != before
    }

    finish(%{state | plan: plan}, modules)
  end

  # Returns the time, result and effects of a function. Tracing cannot see what an external
  # program writes, so that is looked for on disk.
  defp observed(%{project: project} = state, fun) do
    File.write!(stamp(state), "")
    Effects.drain(project.tree)
    {microseconds, result} = :timer.tc(fun)
    effects = Effects.drain(project.tree)

    written? =
      :outside in effects and
        Files.changed_since(stamp(state), [project.tree, System.tmp_dir!()]) != []

    {microseconds, result, if(written?, do: [:writes | effects], else: effects)}
  end

  defp save_temp(state),
    do: %{state | saved_temp: SavedFiles.take_temp(state.initial_temp)}

  # A module that holds a path of the lead's is compiled again, so that no two workers share a folder.
  defp follow(%{project: project} = state, sites) do
    {:ok, {plan, facts}} = Store.read(shared_path(state))
    Switch.install(plan.sites + length(plan.entries))
    Graph.merge(facts)
    modules = Map.new(plan.modules, fn {file, list} -> {Path.join(project.tree, file), list} end)
    BeamFiles.put_schemata(state, modules)
    for {file, list} <- modules, Path.extname(file) != ".ex", do: Compiler.load(list)

    path_dependent =
      Enum.uniq(
        Enum.map(plan.path_dependent, &Path.join(project.tree, &1)) ++ Graph.path_dependent()
      )

    {scripts, sources} = Enum.split_with(path_dependent, &(Path.extname(&1) == ".exs"))
    own = by_file(project, [], Enum.filter(sites ++ plan.entries, & &1["data"]))

    {recompiled, _} =
      Sources.compile(state, Map.new(sources, &{&1, Map.get(own, &1, [])}), :alone)

    BeamFiles.put_schemata(state, recompiled)
    state = save_temp(state)
    temp_names = SavedFiles.temp_names()
    state = started(%{state | plan: plan})
    tests = Enum.filter(Project.tests(project), &(&1 in scripts))
    {reloaded, _} = Sources.compile(state, Map.new(tests, &{&1, []}), :alone)
    state = finish(state, modules |> Map.merge(recompiled) |> Map.merge(reloaded))

    # The first cast may start the project again, and must not meet the files of this start.
    if plan.start_writes?,
      do: tap(State.stop(state, :graceful), fn _ -> SavedFiles.prune_temp(temp_names) end),
      else: state
  end

  defp finish(%{project: project} = state, modules) do
    Boot.clear_queue()

    in_memory = modules |> Map.values() |> Enum.concat() |> Map.new()

    %{
      state
      | tests: TestFiles.tests(project, modules),
        in_memory: in_memory,
        graph: Dependents.new(Graph.edges()),
        after_start: Snapshot.take(state.before_start)
    }
  end

  defp by_file(project, sites, switchable) do
    path = &Path.join(project.tree, &1["file"])
    quoted = for site <- sites, site["data"]["quoted"], into: %{}, do: {path.(site), []}
    Map.merge(quoted, Enum.group_by(switchable, path))
  end

  defp started(state) do
    case State.start(state) do
      {:ok, state} ->
        state

      {{:raised, message}, _} ->
        raise Failure, "the tests cannot start; make `mix test` pass first\n#{message}"
    end
  end

  defp lasting_state do
    {Map.take(Globals.read(), [:env, :os]), Enum.sort(Enum.filter(:ets.all(), &is_atom/1)),
     Enum.sort(Process.registered())}
  end
end
