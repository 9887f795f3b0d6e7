defmodule Kalku.Cast do
  @moduledoc """
  Answers `cast`, by the cheapest path that is exact for the site: a switch; a switch that is on
  while the project starts; or a recompile. Afterwards nothing of the wekufe is left.
  """

  alias Kalku.{State, Switch}
  alias Kalku.Cast.{Rebuild, Selection}
  alias Kalku.Sites.Source

  # A start with the wekufe gets this many times what the first, cold start took.
  @start_slack 5
  @start_floor_ms 5_000

  @spec run(State.t(), map) :: {map, State.t()}
  def run(state, %{"site" => site} = request) do
    state = %{state | loop: request["loop"]}
    ids = request["tests"]
    file = Path.join(state.project.tree, site["file"])
    control? = request["control"] == true
    patched = fn -> unless control?, do: patch(File.read!(file), site) end

    # A test that starts Mix needs the wekufe on disk. kalku restores the file after the cast.
    on_disk? = not control? and Enum.any?(ids, &(&1 in state.baseline.run_elixir))
    on_disk = fn -> on_disk? and File.write!(file, patched.()) == :ok end

    if site["key"] in state.plan.switched,
      do: switched(state, request, on_disk),
      else: recompiled(state, ids, file, patched.(), on_disk)
  end

  defp patch(text, site) do
    Source.patch(text, {0, byte_size(text)}, {site["start"], site["end"]}, site["replacement"])
  end

  defp switched(state, %{"site" => %{"key" => key}, "tests" => ids} = request, on_disk) do
    at_start? = key in state.plan.at_start
    turn_on = fn -> Switch.set(if(request["control"], do: 0, else: key), request["loop"]) end
    state = if at_start?, do: State.stop(state, :graceful), else: state
    Switch.drain()
    if at_start?, do: turn_on.()
    {started, state} = start(state, at_start?)
    unless at_start?, do: turn_on.()
    others = for other <- request["others"] || [], do: other["key"]
    Switch.set_others(others)
    written? = on_disk.()
    {reply, nil, state} = run_tests(started, state, ids, nil)
    runs = [Switch.hits() | Switch.take_others(others)]
    hits = hd(runs)
    seen? = hits > 0

    # Whether a site runs can depend on timing or on an earlier test, so this cast may have missed it.
    settled? = reply[:settled] == true and seen? and not at_start?
    {_, entered} = Switch.split_keys(Map.keys(Switch.drain()), state.plan.sites)
    reply = Map.merge(reply, %{loaded: seen? or written?, missed: not seen?, settled: settled?})
    reply = Map.merge(reply, %{hits: hits, usual_hits: Map.get(state.baseline.hits, key, 0)})
    reply = if written?, do: reply, else: Map.put(reply, :entered, entered)
    # Another VM would have only one of the wekufe.
    reply = if written? or Node.alive?(), do: reply, else: Map.put(reply, :runs, runs)
    Switch.set(0)
    {reply, if(at_start?, do: State.stop(state, :graceful), else: State.clean_up(state))}
  end

  defp recompiled(state, ids, file, patched, on_disk) do
    state = State.stop(state, :graceful)

    {reply, rebuild, state} =
      case Rebuild.load(state, file, patched) do
        {:ok, rebuild} ->
          {started, state} = start(state, true)
          on_disk.()
          run_tests(started, state, ids, rebuild)

        {:equivalent, rebuild} ->
          {%{status: :equivalent}, rebuild, state}

        {{:error, message}, rebuild} ->
          {%{status: :compile_error, message: message}, rebuild, state}

        {stop, rebuild} ->
          run_tests(stop, State.stop(state, :kill), ids, rebuild)
      end

    state = State.stop(state, :graceful)
    Rebuild.restore(rebuild, state)
    {Map.merge(reply, %{loaded: true, settled: false, slow_path: true}), state}
  end

  defp start(state, with_wekufe?) do
    limit = @start_floor_ms + @start_slack * div(state.plan.start_us, 1000)

    State.start(state,
      deadline: if(with_wekufe?, do: limit, else: :infinity),
      heap_mb: state.hello["memory_limit_mb"] || 0
    )
  end

  defp run_tests(:ok, state, ids, rebuild), do: Selection.run(state, ids, rebuild)

  defp run_tests({:raised, message}, state, [first | _], rebuild),
    do: {%{status: :failed, test: first, message: message, ran: [first]}, rebuild, state}

  defp run_tests(stop, state, _ids, rebuild),
    do: {Map.put(Selection.stopped(stop), :at_start, true), rebuild, state}
end
