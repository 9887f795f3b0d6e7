defmodule Kalku.Baseline do
  @moduledoc "Answers `baseline`: runs every test with no wekufe, noting what it reaches and leaves."

  alias Kalku.{Failure, Session, Switch, Wire}
  alias Kalku.Run.{Effects, Tests, World}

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
    report(session.plan, tests)

    passes = Enum.reduce(tests, %{}, &Map.merge(&1.reached, &2, fn _, one, all -> one + all end))

    facts = %{
      clean: MapSet.new(for test <- tests, test.clean?, do: test.id),
      run_elixir: MapSet.new(for test <- tests, :runs_elixir in test.effects, do: test.id),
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
    outcomes = Enum.group_by(run.results, &elem(&1, 0), &elem(&1, 1))
    # What comes in between two modules belongs to a process that a test left at work.
    {_, earlier} = hd(run.observations)

    for {id, test} <- group do
      own = Map.get(stretches, test.name, []) ++ stretches[nil]
      effects = Enum.flat_map(own, fn {_, _, later} -> later.effects end)

      %{
        id: id,
        outcome: outcomes |> Map.get(test.name, [:skipped]) |> Enum.max_by(&is_tuple/1),
        ms: Enum.sum(for {_, before, later} <- own, do: later.time - before.time) / 1000,
        reached:
          Enum.reduce(own, earlier.reached, fn {_, _, later}, all ->
            Map.merge(all, later.reached)
          end),
        effects: effects,
        clean?:
          effects == [] and not run.shares_state? and
            Enum.all?(own, fn {_, before, later} -> before.mark == later.mark end)
      }
    end
  end

  defp observe(session) do
    %{
      time: System.monotonic_time(:microsecond),
      reached: Switch.drain(),
      effects: Effects.drain(session.project.tree),
      mark: World.mark(session.world)
    }
  end

  defp report(_plan, []), do: :ok

  defp report(plan, tests) do
    keys = Enum.to_list(1..(plan.sites + length(plan.entries))//1)

    by_all = Enum.filter(keys, &(&1 in plan.at_start or &1 not in plan.switched))
    {reached, entered} = Switch.sort_out(by_all, plan.sites)
    Wire.tell(:suite, id: @suite, reached: reached, entered: entered)

    native? = Effects.native?()

    for test <- tests do
      {status, message} =
        if is_tuple(test.outcome), do: {:failed, elem(test.outcome, 1)}, else: {test.outcome, nil}

      outside? = native? or :outside in (test.effects ++ plan.start_effects)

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
        hermetic: not outside? and test.ms < @quick_ms,
        stateful: not test.clean?
      )
    end
  end
end
