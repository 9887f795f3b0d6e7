defmodule Kalku.Cast do
  @moduledoc """
  Answers `cast`, by the cheapest path that is exact for the site: a switch; a switch that is on
  while the project starts; or a recompile. Afterwards nothing of the wekufe is left.
  """

  alias Kalku.{Session, Switch}
  alias Kalku.Cast.{Rebuild, Selection}
  alias Kalku.Sites.Source

  # A start with the wekufe gets this many times what the first, cold start took.
  @start_slack 5
  @start_floor_ms 5_000

  @spec run(Session.t(), map) :: {map, Session.t()}
  def run(session, %{"site" => site} = request) do
    session = %{session | facts: session.facts || Session.shared(session, :facts)}
    ids = request["tests"]
    file = Path.join(session.project.tree, site["file"])
    control? = request["control"] == true
    patched = fn -> unless control?, do: patch(File.read!(file), site) end

    # A test that starts Mix sees the tree, which kalku puts back.
    on_disk? = not control? and Enum.any?(ids, &(&1 in session.facts.run_elixir))
    on_disk = fn -> on_disk? and File.write!(file, patched.()) == :ok end

    cond do
      site["key"] not in session.plan.switched ->
        recompiled(session, ids, file, patched.(), on_disk)

      control? ->
        switched(session, ids, 0, site["key"] in session.plan.at_start, on_disk)

      true ->
        switched(session, ids, site["key"], site["key"] in session.plan.at_start, on_disk)
    end
  end

  defp patch(text, site) do
    Source.patch(text, {0, byte_size(text)}, {site["start"], site["end"]}, site["replacement"])
  end

  defp switched(session, ids, key, at_start?, on_disk) do
    turn_on = fn -> Switch.set(key, 1_000_000 + 10 * session.facts.most_passes) end
    session = if at_start?, do: Session.stop(session, :gently), else: session
    Switch.drain()
    if at_start?, do: turn_on.()
    {started, session} = start(session, at_start?)
    unless at_start?, do: turn_on.()
    written? = on_disk.()
    {reply, nil, session} = after_start(started, session, ids, nil)
    seen? = Switch.passes() > 0
    reply = if runaway?(reply, session, key), do: %{reply | status: :looped}, else: reply
    # Reach can depend on timing or on an earlier test, so a switch may go unasked.
    settled? = reply[:settled] == true and seen? and not at_start?
    {_, entered} = Switch.sort_out(Map.keys(Switch.drain()), session.plan.sites)
    reply = Map.merge(reply, %{loaded: seen? or written?, missed: not seen?, settled: settled?})
    reply = if written?, do: reply, else: Map.put(reply, :entered, entered)
    Switch.set(0)
    {reply, if(at_start?, do: Session.stop(session, :gently), else: Session.tidy(session))}
  end

  # A loop over ever larger numbers meets the deadline before the guard, and needs no second try.
  defp runaway?(reply, session, key) do
    reply.status == :aborted and
      Switch.passes() > 1_000 + 100 * Map.get(session.facts.passes, key, 0)
  end

  defp recompiled(session, ids, file, patched, on_disk) do
    session = Session.stop(session, :gently)

    {reply, rebuild, session} =
      case Rebuild.load(session, file, patched) do
        {:ok, rebuild} ->
          {started, session} = start(session, true)
          on_disk.()
          after_start(started, session, ids, rebuild)

        {:equivalent, rebuild} ->
          {%{status: :equivalent}, rebuild, session}

        {{:error, message}, rebuild} ->
          {%{status: :compile_error, message: message}, rebuild, session}

        {stop, rebuild} ->
          after_start(stop, Session.stop(session, :at_once), ids, rebuild)
      end

    session = Session.stop(session, :gently)
    Rebuild.restore(rebuild, session)
    {Map.merge(reply, %{loaded: true, settled: false, slow_path: true}), session}
  end

  defp start(session, with_wekufe?) do
    limit = @start_floor_ms + @start_slack * div(session.plan.start_us, 1000)

    Session.start(session,
      deadline: if(with_wekufe?, do: limit, else: :infinity),
      heap_mb: session.hello["memory_limit_mb"] || 0
    )
  end

  defp after_start(:ok, session, ids, rebuild), do: Selection.run(session, ids, rebuild)

  defp after_start({:raised, message}, session, [first | _], rebuild),
    do: {%{status: :failed, test: first, message: message, ran: [first]}, rebuild, session}

  defp after_start(stop, session, _ids, rebuild),
    do: {Map.put(Selection.stopped(stop), :at_start, true), rebuild, session}
end
