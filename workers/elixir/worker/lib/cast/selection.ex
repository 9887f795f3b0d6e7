defmodule Kalku.Cast.Selection do
  @moduledoc "Runs the tests that a cast asks for, module by module, and words the reply."

  alias Kalku.{Session, Watch, Wire}
  alias Kalku.Cast.Rebuild
  alias Kalku.Run.{Effects, Teardown, Tests, World}

  # `verdict` is set once the run is over. `teardown` is the first failure of a check that came
  # after passing tests. `hung?` means that the project's processes cannot be asked to stop.
  defstruct [
    :session,
    :rebuild,
    :verdict,
    :teardown,
    ran: [],
    skipped: [],
    settled?: true,
    hung?: false
  ]

  @doc "The project must be running. It is stopped after a hang, or after a callback of the suite."
  @spec run(Session.t(), [String.t()], Rebuild.t() | nil) :: {map, Rebuild.t() | nil, Session.t()}
  def run(session, ids, rebuild) do
    Wire.tell(:running)
    modules = Enum.chunk_by(ids, &Map.fetch!(session.tests, &1).module)
    state = %__MODULE__{session: session, rebuild: rebuild}

    state =
      if Enum.any?(ids, &(&1 in session.facts.maybe_hermetic)),
        do: Effects.traced(fn -> state |> run_modules(modules) |> note_hermetic() end),
        else: run_modules(state, modules)

    state = after_suite(state)
    session = if state.hung?, do: Session.stop(state.session, :at_once), else: state.session
    {reply(state), state.rebuild, session}
  end

  @doc "The reply for a run that was ended from outside."
  @spec stopped(Watch.stop()) :: map
  def stopped(:out_of_memory),
    do: %{status: :crashed, out_of_memory: true, message: "a process passed the memory ceiling"}

  def stopped({:raised, message}), do: %{status: :crashed, message: message}
  def stopped(status), do: %{status: status}

  defp reply(state) do
    verdict = state.verdict || state.teardown || %{status: :passed, settled: state.settled?}
    Map.merge(verdict, %{ran: Enum.uniq(state.ran), skipped: state.skipped})
  end

  defp note_hermetic(%{verdict: %{status: :failed, test: killer}, session: session} = state) do
    inside? = :outside not in Effects.drain(session.project.tree)
    put_in(state.verdict[:hermetic], inside? and killer in session.facts.maybe_hermetic)
  end

  defp note_hermetic(state), do: state

  defp run_modules(%{verdict: nil, session: session} = state, [[first | _] = ids | modules]) do
    case load_tests(session, state.rebuild, session.tests[first].file) do
      {:ok, rebuild} -> run_modules(run_module(%{state | rebuild: rebuild}, ids), modules)
      {{:error, message}, rebuild} -> fail(%{state | rebuild: rebuild}, first, message)
      {stop, rebuild} -> hang(%{state | rebuild: rebuild}, stopped(stop), first)
    end
  end

  defp run_modules(state, _modules), do: state

  defp load_tests(session, rebuild, file) do
    case Rebuild.pending(rebuild, session, file) do
      [] ->
        {:ok, rebuild}

      files ->
        Wire.tell(:compiling)
        tap(Rebuild.steps(session, rebuild, files), fn _ -> Wire.tell(:running) end)
    end
  end

  defp run_module(%{session: session} = state, ids) do
    %{app: app} = first = session.tests[hd(ids)]
    {names, ids_of} = names(state, ids)
    # Only while every test has left the VM as it found it can the others be spared.
    may_settle? = state.settled? and Enum.all?(ids, &(&1 in session.facts.clean))
    observe = fn -> may_settle? and World.mark(session.world) end
    settings = Keyword.put(session.settings[app], :max_failures, 1)
    tests = for name <- names, do: %{first | name: name}
    run = Tests.run(session.project, tests, settings, observe: observe, heap_mb: heap_mb(session))

    untouched? =
      not run.shares_state? and
        Enum.all?(Tests.stretches(run), fn {_, before, later} -> before == later end)

    read(%{state | settled?: may_settle? and untouched?}, run, ids, ids_of)
  end

  # Returns the names to run, and the ids that each stands for. A module that was compiled again
  # may have made its tests from a changed value: the new ones then stand for those that are gone.
  defp names(%{session: session, rebuild: rebuild}, ids) do
    asked = for id <- ids, do: {session.tests[id].name, [id]}
    module = session.tests[hd(ids)].module

    all =
      if rebuild do
        present = for test <- module.__ex_unit__().tests, do: test.name
        known = for {_, %{module: ^module, name: name}} <- session.tests, do: name
        gone = for {name, [id]} <- asked, name not in present, do: id
        stand_for = if gone == [], do: [List.last(ids)], else: gone
        asked ++ for name <- present -- known, do: {name, stand_for}
      else
        asked
      end

    {Enum.map(all, &elem(&1, 0)), Map.new(all)}
  end

  defp read(state, run, ids, ids_of) do
    begun = for {name, _} <- run.observations, name != nil, do: name
    # A test's result may still have been on its way when the next one hung.
    passed = Enum.drop(begun, -1) ++ for({name, :passed} <- run.results, do: name)
    passed = passed |> Enum.flat_map(&ids_of[&1]) |> Enum.uniq()
    hung? = not match?({:ok, _}, run.ending)
    state = %{state | ran: state.ran ++ passed, hung?: hung?}

    case {Enum.find(run.results, &is_tuple(elem(&1, 1))), run.module_outcome} do
      {{name, outcome}, _} ->
        unsuccessful(state, hd(ids_of[name]), outcome)

      _ when hung? ->
        hang(state, stopped(run.ending), List.first(ids -- passed))

      {nil, nil} ->
        skip(state, ids -- passed)

      {nil, {:failed, message}} when passed != [] ->
        state |> skip(ids -- passed) |> fail_teardown(List.last(passed), message)

      {nil, outcome} ->
        unsuccessful(state, List.first(ids -- passed), outcome)
    end
  end

  defp unsuccessful(state, id, {:timed_out, message}),
    do: hang(state, %{status: :looped, message: message}, id)

  defp unsuccessful(state, id, {:failed, message}) do
    if message =~ "killed" and Watch.out_of_memory?(),
      do: hang(state, stopped(:out_of_memory), id),
      else: fail(state, id, message)
  end

  defp after_suite(%{verdict: nil, session: session} = state) do
    stats = Teardown.stats(length(state.ran), if(state.teardown, do: 1, else: 0))
    {ending, session} = Session.tear_down(session, stats, heap_mb: heap_mb(session))
    state = %{state | session: session}

    case ending do
      {:ok, _} -> state
      {:raised, message} -> fail_teardown(state, List.last(state.ran), message)
      stop -> hang(state, stopped(stop), nil)
    end
  end

  defp after_suite(state), do: state

  defp skip(state, ids), do: %{state | ran: state.ran ++ ids, skipped: state.skipped ++ ids}

  defp fail(state, id, message),
    do: %{state | verdict: %{status: :failed, test: id, message: message}, ran: state.ran ++ [id]}

  defp fail_teardown(state, id, message) do
    failure = %{status: :failed, teardown: true, test: id, message: message}
    %{state | teardown: state.teardown || failure}
  end

  defp hang(state, verdict, id), do: %{state | verdict: Map.put(verdict, :test, id), hung?: true}

  defp heap_mb(session), do: session.hello["memory_limit_mb"] || 0
end
