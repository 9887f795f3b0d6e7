defmodule Kalku.Cast.Selection do
  @moduledoc "Runs the tests that a cast asks for, module by module, and builds the reply."

  alias Kalku.{State, Watchdog, Wire}
  alias Kalku.Cast.Rebuild
  alias Kalku.Run.{Effects, Snapshot, Teardown, Tests}

  # `verdict` is set once the run is over. `teardown` is the first failure of a check that came
  # after passing tests. `hung?` means that the project's processes cannot be asked to stop.
  defstruct [
    :state,
    :rebuild,
    :verdict,
    :teardown,
    ran: [],
    skipped: [],
    settled?: true,
    hung?: false
  ]

  @doc "The project must be running. It is stopped after a hang, or after a callback of the suite."
  @spec run(State.t(), [String.t()], Rebuild.t() | nil) :: {map, Rebuild.t() | nil, State.t()}
  def run(state, ids, rebuild) do
    Wire.write(:running)
    modules = Enum.chunk_by(ids, &Map.fetch!(state.tests, &1).module)
    progress = %__MODULE__{state: state, rebuild: rebuild}

    progress =
      if Enum.any?(ids, &(&1 in state.baseline.maybe_hermetic)),
        do: Effects.traced(fn -> progress |> run_modules(modules) |> note_hermetic() end),
        else: run_modules(progress, modules)

    progress = after_suite(progress)
    state = if progress.hung?, do: State.stop(progress.state, :kill), else: progress.state
    {reply(progress), progress.rebuild, state}
  end

  @doc "The reply for a run that was ended from outside."
  @spec stopped(Watchdog.stop()) :: map
  def stopped(:out_of_memory),
    do: %{status: :crashed, out_of_memory: true, message: "a process passed the memory ceiling"}

  def stopped({:raised, message}), do: %{status: :crashed, message: message}
  def stopped(status), do: %{status: status}

  defp reply(progress) do
    verdict =
      progress.verdict || progress.teardown || %{status: :passed, settled: progress.settled?}

    Map.merge(verdict, %{ran: Enum.uniq(progress.ran), skipped: progress.skipped})
  end

  defp note_hermetic(%{verdict: %{status: :failed, test: killer}, state: state} = progress) do
    inside? = :outside not in Effects.drain(state.project.tree)
    put_in(progress.verdict[:hermetic], inside? and killer in state.baseline.maybe_hermetic)
  end

  defp note_hermetic(progress), do: progress

  defp run_modules(%{verdict: nil, state: state} = progress, [[first | _] = ids | modules]) do
    case load_tests(state, progress.rebuild, state.tests[first].file) do
      {:ok, rebuild} -> run_modules(run_module(%{progress | rebuild: rebuild}, ids), modules)
      {{:error, message}, rebuild} -> fail(%{progress | rebuild: rebuild}, first, message)
      {stop, rebuild} -> hang(%{progress | rebuild: rebuild}, stopped(stop), first)
    end
  end

  defp run_modules(progress, _modules), do: progress

  defp load_tests(state, rebuild, file) do
    case Rebuild.pending(rebuild, state, file) do
      [] ->
        {:ok, rebuild}

      files ->
        Wire.write(:compiling)
        tap(Rebuild.steps(state, rebuild, files), fn _ -> Wire.write(:running) end)
    end
  end

  defp run_module(%{state: state} = progress, ids) do
    %{app: app} = first = state.tests[hd(ids)]
    {names, ids_of} = names(progress, ids)
    # Tests that do not reach the wekufe can be skipped only if these leave the VM unchanged.
    may_settle? = progress.settled? and Enum.all?(ids, &(&1 in state.baseline.clean))
    observe = fn -> may_settle? and Snapshot.digest(state.after_start) end
    settings = Keyword.put(state.settings[app], :max_failures, 1)
    tests = for name <- names, do: %{first | name: name}

    run =
      Tests.run(state.project, tests, settings,
        observe: observe,
        heap_mb: heap_mb(state),
        loop: state.loop
      )

    untouched? =
      not run.shares_state? and
        Enum.all?(Tests.intervals(run), fn {_, before, later} -> before == later end)

    read(%{progress | settled?: may_settle? and untouched?}, run, ids, ids_of)
  end

  # Returns the names to run, and the ids that each stands for. A module that was compiled again
  # may have made its tests from a changed value: the new ones then stand for those that are gone.
  defp names(%{state: state, rebuild: rebuild}, ids) do
    asked = for id <- ids, do: {state.tests[id].name, [id]}
    module = state.tests[hd(ids)].module

    all =
      if rebuild do
        present = for test <- module.__ex_unit__().tests, do: test.name
        known = for {_, %{module: ^module, name: name}} <- state.tests, do: name
        gone = for {name, [id]} <- asked, name not in present, do: id
        stand_for = if gone == [], do: [List.last(ids)], else: gone
        asked ++ for name <- present -- known, do: {name, stand_for}
      else
        asked
      end

    {Enum.map(all, &elem(&1, 0)), Map.new(all)}
  end

  defp read(progress, run, ids, ids_of) do
    begun = for {name, _} <- run.observations, name != nil, do: name
    # A test's result may still have been on its way when the next one hung.
    passed = Enum.drop(begun, -1) ++ for({name, :passed} <- run.results, do: name)
    passed = passed |> Enum.flat_map(&ids_of[&1]) |> Enum.uniq()
    hung? = not match?({:ok, _}, run.ending)
    progress = %{progress | ran: progress.ran ++ passed, hung?: hung?}

    case {Enum.find(run.results, &is_tuple(elem(&1, 1))), run.module_outcome} do
      {{name, outcome}, _} ->
        unsuccessful(progress, hd(ids_of[name]), outcome)

      _ when hung? ->
        hang(progress, stopped(run.ending), List.first(ids -- passed))

      {nil, nil} ->
        skip(progress, ids -- passed)

      {nil, {:failed, message}} when passed != [] ->
        progress |> skip(ids -- passed) |> fail_teardown(List.last(passed), message)

      {nil, outcome} ->
        unsuccessful(progress, List.first(ids -- passed), outcome)
    end
  end

  defp unsuccessful(progress, id, {:timed_out, message}),
    do: hang(progress, %{status: :looped, message: message}, id)

  defp unsuccessful(progress, id, {:failed, message}) do
    if message =~ "killed" and Watchdog.out_of_memory?(),
      do: hang(progress, stopped(:out_of_memory), id),
      else: fail(progress, id, message)
  end

  defp after_suite(%{verdict: nil, state: state} = progress) do
    stats = Teardown.stats(length(progress.ran), if(progress.teardown, do: 1, else: 0))
    {ending, state} = State.tear_down(state, stats, heap_mb: heap_mb(state))
    progress = %{progress | state: state}

    case ending do
      {:ok, _} -> progress
      {:raised, message} -> fail_teardown(progress, List.last(progress.ran), message)
      stop -> hang(progress, stopped(stop), nil)
    end
  end

  defp after_suite(progress), do: progress

  defp skip(progress, ids),
    do: %{progress | ran: progress.ran ++ ids, skipped: progress.skipped ++ ids}

  defp fail(progress, id, message),
    do: %{
      progress
      | verdict: %{status: :failed, test: id, message: message},
        ran: progress.ran ++ [id]
    }

  defp fail_teardown(progress, id, message) do
    failure = %{status: :failed, teardown: true, test: id, message: message}
    %{progress | teardown: progress.teardown || failure}
  end

  defp hang(progress, verdict, id),
    do: %{progress | verdict: Map.put(verdict, :test, id), hung?: true}

  defp heap_mb(state), do: state.hello["memory_limit_mb"] || 0
end
