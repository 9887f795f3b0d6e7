defmodule Kalku.Baseline do
  @moduledoc "Answers `baseline`: runs every test with no wekufe, noting what it reaches and leaves."

  alias Kalku.{Failure, Project, State, Switch, Watchdog, Wire}
  alias Kalku.Baseline.Report
  alias Kalku.Project.Dependents
  alias Kalku.Run.{Effects, Snapshot, Teardown, Tests}

  @doc "Also tells whether the switches saw every run of the project's code."
  @spec run(State.t(), [String.t()]) :: {boolean, State.t()}
  def run(state, skip) do
    state = restarted(state)
    Switch.drain()

    groups =
      state.tests
      |> Map.drop(skip)
      |> Enum.sort_by(fn {_, test} ->
        {Enum.find_index(state.project.apps, &(&1.name == test.app)), test.file, test.module,
         test.line}
      end)
      |> Enum.chunk_by(fn {_, test} -> test.module end)

    tests = Effects.traced(fn -> Enum.flat_map(groups, &run_module(state, &1)) end)
    {tests, teardown, state} = tear_down(state, tests)

    if tests != [] do
      Wire.write(:suite, Report.suite(state.plan, tests, teardown))
      sources = Map.new(Project.tests(state.project), &{&1, sources(state, &1)})

      for fields <- Report.tests(state.plan, tests, Effects.native?()),
          do: Wire.write(:test, [{:sources, sources[state.tests[fields[:id]].file]} | fields])
    end

    unseen? =
      state.plan.start_unseen? or Effects.native?() or state.project.command.steps != [] or
        Enum.any?(tests, &(:other_code in &1.effects or :reads_beam in &1.effects))

    {not unseen?, State.clean_up(state)}
  end

  # A test file can use a module that another defines.
  defp sources(%{project: project} = state, file) do
    reachable = Dependents.reachable(state.graph, file)

    for test <- Project.tests(project),
        test in reachable,
        do: Path.relative_to(test, project.tree)
  end

  defp restarted(state) do
    case State.start(state) do
      {:ok, state} ->
        state

      {{:raised, message}, _} ->
        raise Failure, "the project does not start a second time in one VM\n#{message}"
    end
  end

  # A callback that fails makes `mix test` fail, which is put down to the last test.
  defp tear_down(state, tests) do
    ran = Enum.reject(tests, &(&1.outcome == :skipped))
    stats = Teardown.stats(length(ran), Enum.count(ran, &is_tuple(&1.outcome)))
    {microseconds, {ending, state}} = :timer.tc(State, :tear_down, [state, stats, []])
    teardown = %{ms: microseconds / 1000, coverage: Switch.drain()}

    case {ending, stats.failures, List.last(ran)} do
      {{:raised, message}, 0, %{id: last}} ->
        outcome = {:failed, "a callback after the suite failed: #{message}"}

        {Enum.map(tests, &if(&1.id == last, do: %{&1 | outcome: outcome}, else: &1)), teardown,
         state}

      _ ->
        {tests, teardown, state}
    end
  end

  defp run_module(state, [{_, first} | _] = group) do
    settings = Keyword.put(state.settings[first.app], :max_failures, :infinity)

    run =
      Tests.run(state.project, Enum.map(group, &elem(&1, 1)), settings,
        observe: fn -> observe(state) end
      )

    with {:raised, message} <- run.ending do
      raise Failure,
            "ExUnit stopped while it ran #{inspect(first.module)}; make `mix test` pass first\n#{message}"
    end

    intervals = Enum.group_by(Tests.intervals(run), &elem(&1, 0))

    outcomes =
      Enum.group_by(run.results ++ module_failure(run, group), &elem(&1, 0), &elem(&1, 1))

    # Code that ran between two modules did so in a process that an earlier test left running.
    {_, earlier} = hd(run.observations)

    for {id, test} <- group do
      own = Map.get(intervals, test.name, []) ++ intervals[nil]
      effects = Enum.uniq(Enum.flat_map(own, fn {_, _, later} -> later.effects end))
      changes_memory? = Enum.any?(own, fn {_, before, later} -> before.digest != later.digest end)

      %{
        id: id,
        outcome: outcomes |> Map.get(test.name, [:skipped]) |> Enum.max_by(&is_tuple/1),
        ms: Enum.sum(for {_, before, later} <- own, do: later.time - before.time) / 1000,
        steps: Enum.sum(for {_, before, later} <- own, do: later.steps - before.steps),
        coverage:
          Enum.reduce(own, earlier.coverage, fn {_, _, later}, all ->
            Switch.merge(all, later.coverage)
          end),
        effects: effects,
        changes_memory?: changes_memory?,
        shares_state?: run.shares_state?
      }
    end
  end

  defp module_failure(run, group) do
    {_, last} = List.last(group)
    test_failed? = Enum.any?(run.results, &is_tuple(elem(&1, 1)))
    if run.module_outcome && not test_failed?, do: [{last.name, run.module_outcome}], else: []
  end

  defp observe(state) do
    %{
      time: System.monotonic_time(:microsecond),
      steps: Watchdog.steps(),
      coverage: Switch.drain(),
      effects: Effects.drain(state.project.tree),
      digest: Snapshot.digest(state.after_start)
    }
  end
end
