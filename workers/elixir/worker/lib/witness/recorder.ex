defmodule Kalku.Witness.Recorder do
  @moduledoc """
  Records calls by tracing: those of the function around a site, and the outermost ones of the
  modules that the tests name.
  """

  alias Kalku.{Project, State, Switch}
  alias Kalku.Project.Graph
  alias Kalku.Run.Proxy
  alias Kalku.Witness.Terms

  @typedoc "`outcome` is how it ended, with what it asked of mocks. `hit?` says that the wekufe ran in it."
  @type call :: %{
          key: {module, atom, list},
          outcome: {{:returns | :error | :throw | :exit, term}, [term]},
          hit?: boolean,
          outer?: boolean,
          effect?: boolean,
          test: String.t() | nil
        }

  @hit {Switch, :guard_loop, 1}
  @next_test {Proxy, :"$handle_undefined_function", 2}
  @delegate {Proxy, :delegate_to, 2}
  @mock {Mox, :__dispatch__, 4}
  # The ways to files, sockets, programs and servers.
  @effects [
             {:gen, :call, :_},
             {GenServer, :cast, 2},
             {System, :cmd, :_},
             {System, :shell, :_},
             {:os, :cmd, :_}
           ] ++
             for(
               module <- [File, Port, :prim_file, :gen_tcp, :gen_udp, :socket],
               do: {module, :_, :_}
             )
  @effect_modules Enum.map(@effects, &elem(&1, 0))
  @max_events 50_000
  @max_calls 2_000
  @nothing %{hit?: false, effect?: false, asked: []}

  @doc "Returns what `fun` does, and the calls by their keys, less those whose outcome is not always the same."
  @spec record(State.t(), map, (() -> result)) :: {result, %{tuple => call}} when result: term
  def record(state, %{"site" => site, "tests" => ids}, fun) do
    enclosing = enclosing(state, site)
    functions = Enum.uniq(enclosing ++ named_by(state, ids))
    marks = [@hit, @next_test, @delegate, @mock | @effects]
    for {module, _, _} <- marks, do: Code.ensure_loaded(module)
    stop = fn -> Enum.each(functions ++ marks, &:erlang.trace_pattern(&1, false, [:meta])) end

    seen = %{
      enclosing: enclosing,
      stop: stop,
      events: 0,
      stacks: %{},
      calls: %{},
      module: nil,
      test: nil
    }

    # The tracer joins the kernel's application, so that it is not ended with what the tests leave.
    tracer = Task.async(fn -> collect(seen) end)
    {:group_leader, kernel} = Process.info(Process.whereis(:kernel_sup), :group_leader)
    Process.group_leader(tracer.pid, kernel)
    ends = [{:_, [], [{:exception_trace}]}]
    for function <- functions, do: :erlang.trace_pattern(function, ends, meta: tracer.pid)
    for function <- marks, do: :erlang.trace_pattern(function, true, meta: tracer.pid)
    result = fun.()
    stop.()
    delivered = :erlang.trace_delivered(:all)
    receive do: ({:trace_delivered, _, ^delivered} -> send(tracer.pid, :done))
    {result, Task.await(tracer, :infinity)}
  end

  defp enclosing(state, site) do
    for {module, _} <- state.plan.modules[site["file"]] || [],
        {name, arity} <- module.module_info(:functions),
        String.ends_with?(site["enclosing"], ".#{name}/#{arity}"),
        do: {module, name, arity}
  end

  defp named_by(state, ids) do
    own =
      for file <- Graph.files(),
          Project.role(state.project, file) == :source,
          module <- Graph.of(file, :defines),
          into: MapSet.new(),
          do: module

    for file <- Enum.uniq(for id <- ids, do: state.tests[id].file),
        module <- Enum.uniq(Graph.of(file, :run) ++ Graph.of(file, :exports)),
        module in own and Code.ensure_loaded?(module),
        {name, arity} <- module.module_info(:exports),
        not String.starts_with?(Atom.to_string(name), ["__", "module_info"]),
        do: {module, name, arity}
  end

  defp collect(seen) do
    receive do
      :done ->
        Map.reject(seen.calls, &(elem(&1, 1) == :unsteady))

      event ->
        if seen.events == @max_events, do: seen.stop.()
        collect(note(event, %{seen | events: seen.events + 1}))
    end
  end

  defp note({:trace_ts, pid, :call, {module, name, args}, _}, seen) do
    stack = Map.get(seen.stacks, pid, [])

    case {module, name, length(args)} do
      @delegate ->
        %{seen | module: hd(args)}

      @next_test ->
        %{seen | test: "#{inspect(seen.module)}: #{hd(args)}"}

      @hit ->
        put_in(seen.stacks[pid], pass_on(stack, %{@nothing | hit?: true}))

      @mock ->
        [mock, function, _arity, given] = args
        put_in(seen.stacks[pid], pass_on(stack, %{@nothing | asked: [{mock, function, given}]}))

      {module, _, _} when module in @effect_modules ->
        put_in(seen.stacks[pid], pass_on(stack, %{@nothing | effect?: true}))

      function ->
        kept? = stack == [] or function in seen.enclosing
        frame = Map.merge(@nothing, %{key: kept? && {module, name, args}, outer?: stack == []})
        put_in(seen.stacks[pid], [frame | stack])
    end
  end

  defp note({:trace_ts, pid, :return_from, _, value, _}, seen),
    do: leave(seen, pid, {:returns, value})

  defp note({:trace_ts, pid, :exception_from, _, ending, _}, seen), do: leave(seen, pid, ending)

  defp pass_on([], _inner), do: []

  defp pass_on([frame | stack], inner) do
    {hit?, effect?} = {frame.hit? or inner.hit?, frame.effect? or inner.effect?}
    [%{frame | hit?: hit?, effect?: effect?, asked: frame.asked ++ inner.asked} | stack]
  end

  defp leave(seen, pid, ending) do
    case seen.stacks[pid] do
      # Once tracing has stopped, calls begin unseen and the ends no longer pair up.
      [frame | stack] when seen.events <= @max_events ->
        seen = put_in(seen.stacks[pid], pass_on(stack, frame))

        if frame.key && map_size(seen.calls) < @max_calls,
          do: keep(seen, frame, ending),
          else: seen

      _ ->
        seen
    end
  end

  defp keep(seen, frame, ending) do
    call = %{
      key: Terms.comparable(frame.key),
      outcome: Terms.comparable({ending, frame.asked}),
      hit?: frame.hit?,
      effect?: frame.effect?,
      outer?: frame.outer?,
      test: seen.test
    }

    steady =
      &if(&1 != :unsteady and &1.outcome == call.outcome,
        do: %{&1 | effect?: &1.effect? or call.effect?},
        else: :unsteady
      )

    %{seen | calls: Map.update(seen.calls, call.key, call, steady)}
  end
end
