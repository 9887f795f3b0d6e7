defmodule Kalku.Baseline do
  @moduledoc "Answers `baseline`: runs every test with no wekufe, noting what it reaches and leaves."

  alias Kalku.{Failure, Session, Switch, Wire}
  alias Kalku.Run.{Effects, Teardown, Tests, World}

  @suite "mix test"

  # A slower test waits for something, and a busy machine could fail it.
  @quick_ms 20

  @spec run(Session.t()) :: Session.t()
  def run(session) do
    session = restarted(session)
    Switch.drain()

    groups =
      session.tests
      |> Enum.sort_by(fn {_, test} ->
        {Enum.find_index(session.project.apps, &(&1.name == test.app)), test.file, test.module,
         test.line}
      end)
      |> Enum.chunk_by(fn {_, test} -> test.module end)

    tests = Effects.traced(fn -> Enum.flat_map(groups, &run_module(session, &1)) end)
    {tests, teardown, session} = tear_down(session, tests)
    tests = judge_isolation(tests, session.plan)
    report(session.plan, tests, teardown)

    passes = Enum.reduce(tests, %{}, &Map.merge(&1.reached, &2, fn _, one, all -> one + all end))

    facts = %{
      clean: MapSet.new(for test <- tests, test.clean?, do: test.id),
      run_elixir: MapSet.new(for test <- tests, :runs_elixir in test.effects, do: test.id),
      maybe_hermetic: MapSet.new(for test <- tests, test.hermetic == :maybe, do: test.id),
      passes: passes,
      most_passes: Enum.sum(for {key, count} <- passes, key <= session.plan.sites, do: count)
    }

    Session.share(session, :facts, facts)
    Session.tidy(%{session | facts: facts})
  end

  defp restarted(session) do
    case Session.start(session) do
      {:ok, session} ->
        session

      {{:raised, message}, _} ->
        raise Failure, "the project does not start a second time in one VM\n#{message}"
    end
  end

  # A callback that fails makes `mix test` fail, which is put down to the last test.
  defp tear_down(session, tests) do
    ran = Enum.reject(tests, &(&1.outcome == :skipped))
    stats = Teardown.stats(length(ran), Enum.count(ran, &is_tuple(&1.outcome)))
    {microseconds, {ending, session}} = :timer.tc(Session, :tear_down, [session, stats, []])
    teardown = %{ms: microseconds / 1000, reached: Map.keys(Switch.drain())}

    case {ending, stats.failures, List.last(ran)} do
      {{:raised, message}, 0, %{id: last}} ->
        outcome = {:failed, "a callback after the suite failed: #{message}"}

        {Enum.map(tests, &if(&1.id == last, do: %{&1 | outcome: outcome}, else: &1)), teardown,
         session}

      _ ->
        {tests, teardown, session}
    end
  end

  # A test may be spared a trip outside by what an earlier one left in memory, such as a cache.
  # Whether it is hermetic then shows only in a cast.
  defp judge_isolation(tests, plan) do
    all_outside? = plan.start_outside? or Effects.native?()

    {tests, _} =
      Enum.map_reduce(tests, false, fn test, spared? ->
        outside? = all_outside? or :outside in test.effects

        hermetic =
          cond do
            outside? or test.ms >= @quick_ms -> false
            spared? -> :maybe
            true -> true
          end

        {Map.put(test, :hermetic, hermetic), spared? or (outside? and test.changes_memory?)}
      end)

    tests
  end

  defp run_module(session, [{_, first} | _] = group) do
    settings = Keyword.put(session.settings[first.app], :max_failures, :infinity)

    run =
      Tests.run(session.project, Enum.map(group, &elem(&1, 1)), settings,
        observe: fn -> observe(session) end
      )

    with {:raised, message} <- run.ending do
      raise Failure,
            "ExUnit stopped while it ran #{inspect(first.module)}; make `mix test` pass first\n#{message}"
    end

    stretches = Enum.group_by(Tests.stretches(run), &elem(&1, 0))

    outcomes =
      Enum.group_by(run.results ++ module_failure(run, group), &elem(&1, 0), &elem(&1, 1))

    # What comes in between two modules belongs to a process that a test left at work.
    {_, earlier} = hd(run.observations)

    for {id, test} <- group do
      own = Map.get(stretches, test.name, []) ++ stretches[nil]
      effects = Enum.uniq(Enum.flat_map(own, fn {_, _, later} -> later.effects end))
      changes_memory? = Enum.any?(own, fn {_, before, later} -> before.mark != later.mark end)

      %{
        id: id,
        outcome: outcomes |> Map.get(test.name, [:skipped]) |> Enum.max_by(&is_tuple/1),
        ms: Enum.sum(for {_, before, later} <- own, do: later.time - before.time) / 1000,
        reached:
          Enum.reduce(own, earlier.reached, fn {_, _, later}, all ->
            Map.merge(all, later.reached)
          end),
        effects: effects,
        changes_memory?: changes_memory?,
        shares_state?: run.shares_state?,
        clean?: effects -- [:reads] == [] and not run.shares_state? and not changes_memory?
      }
    end
  end

  defp module_failure(run, group) do
    {_, last} = List.last(group)
    test_failed? = Enum.any?(run.results, &is_tuple(elem(&1, 1)))
    if run.module_outcome && not test_failed?, do: [{last.name, run.module_outcome}], else: []
  end

  defp observe(session) do
    %{
      time: System.monotonic_time(:microsecond),
      reached: Switch.drain(),
      effects: Effects.drain(session.project.tree),
      mark: World.mark(session.world)
    }
  end

  defp report(_plan, [], _teardown), do: :ok

  defp report(plan, tests, teardown) do
    keys = Enum.to_list(1..(plan.sites + length(plan.entries))//1)

    by_all = Enum.filter(keys, &(&1 in plan.at_start or &1 not in plan.switched))
    {reached, entered} = Switch.sort_out(Enum.uniq(by_all ++ teardown.reached), plan.sites)
    Wire.tell(:suite, id: @suite, overhead_ms: teardown.ms, reached: reached, entered: entered)

    native? = Effects.native?()

    for test <- tests do
      {status, message} =
        if is_tuple(test.outcome), do: {:failed, elem(test.outcome, 1)}, else: {test.outcome, nil}

      outside? = native? or :outside in test.effects

      own = if :runs_elixir in test.effects, do: keys, else: Map.keys(test.reached)
      {reached, entered} = Switch.sort_out(own, plan.sites)

      Wire.tell(:test,
        id: test.id,
        suite: @suite,
        status: status,
        message: message,
        ms: test.ms,
        reached: reached,
        entered: entered,
        hermetic: test.hermetic == true,
        stateful: not test.clean?,
        # Reading memory leaves no trace, so any test may have done it.
        sees: channels(memory: true, files: outside? or test.effects != [], outside: outside?),
        leaves:
          channels(
            memory: test.changes_memory? or test.shares_state?,
            files: outside? or :writes in test.effects,
            outside: outside?
          )
      )
    end
  end

  defp channels(flags), do: for({channel, true} <- flags, do: channel)
end
