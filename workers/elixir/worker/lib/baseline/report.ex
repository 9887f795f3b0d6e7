defmodule Kalku.Baseline.Report do
  @moduledoc "Turns what the baseline observed into the fields of `suite` and `test` messages."

  alias Kalku.Run.Effects
  alias Kalku.Switch

  @typedoc "`coverage` and `effects` include those of the module's `setup_all`."
  @type test :: %{
          id: String.t(),
          outcome: Kalku.Run.Tests.outcome(),
          ms: number,
          steps: non_neg_integer,
          coverage: Switch.coverage(),
          effects: [Effects.effect()],
          changes_memory?: boolean,
          shares_state?: boolean
        }

  @suite "mix test"

  # A slower test waits for something, and a busy machine could fail it.
  @max_hermetic_ms 20

  @doc "`teardown` has the time and coverage of the callbacks after the suite."
  @spec suite(map, [test], %{ms: number, coverage: Switch.coverage()}) :: keyword
  def suite(plan, tests, teardown) do
    by_all = Enum.filter(keys(plan), &(&1 in plan.at_start or &1 not in plan.switched))

    {reached, entered} =
      Switch.split_keys(Enum.uniq(by_all ++ Map.keys(teardown.coverage)), plan.sites)

    total = Enum.reduce(tests, teardown.coverage, &Switch.merge(&1.coverage, &2))

    [
      id: @suite,
      overhead_ms: teardown.ms,
      reached: reached,
      entered: entered,
      steps: max(plan.start_steps, steps(teardown.coverage, plan.sites)),
      data: for({key, {hits, _, _}} <- total, key <= plan.sites, do: [key, hits])
    ]
  end

  @doc "With `native?`, a library has native code, which may do anything unseen."
  @spec tests(map, [test], boolean) :: [keyword]
  def tests(plan, tests, native?) do
    {fields, _} =
      Enum.map_reduce(tests, false, fn test, cached? ->
        test = Map.put(test, :outside?, native? or :outside in test.effects)
        fields = outcome(test) ++ coverage(test, plan) ++ isolation(test, plan, cached?)
        {fields, cached? or (test.outside? and test.changes_memory?)}
      end)

    fields
  end

  @doc "Each run of a site is a step of the loop guard, besides those that `Kalku.Watchdog` counts."
  @spec steps(Switch.coverage(), non_neg_integer) :: non_neg_integer
  def steps(coverage, sites),
    do: Enum.sum(for {key, {hits, _, _}} <- coverage, key <= sites, do: hits)

  defp keys(plan), do: Enum.to_list(1..(plan.sites + length(plan.entries))//1)

  defp outcome(test) do
    {status, message} =
      if is_atom(test.outcome), do: {test.outcome, nil}, else: {:failed, elem(test.outcome, 1)}

    [id: test.id, suite: @suite, status: status, message: message, ms: test.ms]
  end

  # Another VM has no switches, so a test that starts one may have run anything.
  defp coverage(test, plan) do
    traced? = :runs_elixir not in test.effects
    keys = if traced?, do: Map.keys(test.coverage), else: keys(plan)
    {reached, entered} = Switch.split_keys(keys, plan.sites)

    [
      reached: reached,
      entered: entered,
      inert: for({key, {hits, hits, 0}} <- test.coverage, traced?, do: key),
      changed: for({key, {_, _, changed}} <- test.coverage, changed > 0, do: key),
      steps: test.steps + steps(test.coverage, plan.sites)
    ]
  end

  # `cached?` says that an earlier test went outside and left something in memory. By itself this
  # test may then have to go outside too, which only a cast can show.
  defp isolation(%{outside?: outside?} = test, plan, cached?) do
    inside? = not (outside? or plan.start_outside?) and test.ms < @max_hermetic_ms
    leaves_memory? = test.changes_memory? or test.shares_state?
    clean? = Effects.only_reads?(test.effects) and not leaves_memory?

    [
      hermetic: inside? and not cached?,
      stateful: not clean?,
      # Reading memory leaves no trace, so any test may have done it.
      sees: names(memory: true, files: outside? or test.effects != [], outside: outside?),
      leaves:
        names(
          memory: leaves_memory?,
          files: outside? or :writes in test.effects,
          outside: outside?
        ),
      data:
        names(
          clean: clean?,
          run_elixir: :runs_elixir in test.effects,
          maybe_hermetic: inside? and cached?
        )
    ]
  end

  defp names(flags), do: for({name, true} <- flags, do: name)
end
