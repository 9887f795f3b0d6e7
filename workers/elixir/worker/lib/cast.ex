defmodule Kalku.Cast do
  @moduledoc """
  Answers `cast`, by the cheapest path that is exact for the site: a switch; a switch that is on
  while the project starts; or a recompile. Afterwards nothing of the wekufe is left.
  """

  alias Kalku.{Session, Switch, Watch, Wire}
  alias Kalku.Cast.Rebuild
  alias Kalku.Run.{Tests, World}
  alias Kalku.Sites.Source

  @start_deadline_ms 30_000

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
    {started, session} = start(session)
    unless at_start?, do: turn_on.()
    written? = on_disk.()
    {reply, nil} = after_start(started, session, ids, nil)
    seen? = Switch.passes() > 0
    reply = if runaway?(reply, session, key), do: %{reply | status: :looped}, else: reply
    # Reach can depend on timing or on an earlier test, so a switch may go unasked.
    settled? = reply[:settled] == true and seen? and not at_start?
    {_, entered} = Switch.sort_out(Map.keys(Switch.drain()), session.plan.sites)
    reply = Map.merge(reply, %{loaded: seen? or written?, missed: not seen?, settled: settled?})
    reply = if written?, do: reply, else: Map.put(reply, :entered, entered)
    Switch.set(0)
    {reply, if(at_start? or hung?(reply), do: stop(session, reply), else: Session.tidy(session))}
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
          {started, session} = start(session)
          on_disk.()
          {reply, rebuild} = after_start(started, session, ids, rebuild)
          {reply, rebuild, session}

        {:equivalent, rebuild} ->
          {%{status: :equivalent}, rebuild, session}

        {{:error, message}, rebuild} ->
          {%{status: :compile_error, message: message}, rebuild, session}

        {stop, rebuild} ->
          {stopped(stop, []), rebuild, session}
      end

    session = stop(session, reply)
    Rebuild.restore(rebuild, session)
    {Map.merge(reply, %{loaded: true, settled: false, slow_path: true}), session}
  end

  defp start(session),
    do: Session.start(session, deadline: @start_deadline_ms, heap_mb: heap_mb(session))

  defp heap_mb(session), do: session.hello["memory_limit_mb"] || 0

  defp stop(session, reply),
    do: Session.stop(session, if(hung?(reply), do: :at_once, else: :gently))

  defp hung?(reply), do: reply.status in [:aborted, :looped, :crashed]

  defp after_start(:ok, session, ids, rebuild) do
    groups = Enum.chunk_by(ids, &Map.fetch!(session.tests, &1).module)
    Wire.tell(:running)
    groups(groups, session, rebuild, %{status: :passed, ran: [], settled: true})
  end

  defp after_start({:raised, message}, _session, [first | _], rebuild),
    do: {failed(first, message, []), rebuild}

  defp after_start(stop, _session, _ids, rebuild), do: {stopped(stop, []), rebuild}

  defp groups([[first | _] = ids | groups], session, rebuild, %{status: :passed} = reply) do
    case load_tests(session, rebuild, session.tests[first].file) do
      {:ok, rebuild} -> groups(groups, session, rebuild, group(ids, session, reply))
      {{:error, message}, rebuild} -> {failed(first, message, reply.ran), rebuild}
      {stop, rebuild} -> {stopped(stop, reply.ran), rebuild}
    end
  end

  defp groups(_rest, _session, rebuild, reply), do: {reply, rebuild}

  defp load_tests(session, rebuild, file) do
    case Rebuild.pending(rebuild, session, file) do
      [] ->
        {:ok, rebuild}

      files ->
        Wire.tell(:compiling)
        tap(Rebuild.steps(session, rebuild, files), fn _ -> Wire.tell(:running) end)
    end
  end

  defp group(ids, session, reply) do
    [%{app: app} | _] = tests = Enum.map(ids, &session.tests[&1])
    by_name = Map.new(Enum.zip(Enum.map(tests, & &1.name), ids))
    # Only while every test has left the VM as it found it can the others be spared.
    may_settle? = reply.settled and Enum.all?(ids, &(&1 in session.facts.clean))
    observe = fn -> may_settle? and World.mark(session.world) end
    settings = Keyword.put(session.settings[app], :max_failures, 1)
    run = Tests.run(session.project, tests, settings, observe: observe, heap_mb: heap_mb(session))

    ran =
      reply.ran ++
        for({name, outcome} <- run.results, outcome != :skipped, uniq: true, do: by_name[name])

    case {run.ending, Enum.find(run.results, &is_tuple(elem(&1, 1)))} do
      {{:ok, _}, nil} ->
        untouched? =
          not run.shares_state? and
            Enum.all?(Tests.stretches(run), fn {_, before, later} -> before == later end)

        %{reply | ran: ran, settled: may_settle? and untouched?}

      {{:ok, _}, {_, {:timed_out, message}}} ->
        %{status: :looped, ran: ran, message: message}

      {{:ok, _}, {name, {:failed, message}}} ->
        if message =~ "killed" and Watch.out_of_memory?(),
          do: stopped(:out_of_memory, ran),
          else: failed(by_name[name], message, ran)

      {stop, _} ->
        stopped(stop, ran)
    end
  end

  defp failed(id, message, ran),
    do: %{status: :failed, test: id, message: message, ran: Enum.uniq(ran ++ [id])}

  defp stopped(:out_of_memory, ran) do
    %{
      status: :crashed,
      out_of_memory: true,
      ran: ran,
      message: "a process passed the memory ceiling"
    }
  end

  defp stopped({:raised, message}, ran), do: %{status: :crashed, ran: ran, message: message}
  defp stopped(status, ran), do: %{status: status, ran: ran}
end
