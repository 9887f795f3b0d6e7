defmodule Kalku.Witness do
  @moduledoc """
  Answers `witness`: looks for a call whose outcome differs with a wekufe, among those that some
  tests make and then with other arguments. A wekufe of the slow path gets no search.
  """

  alias Kalku.{Cast, State}
  alias Kalku.Witness.{Recorder, Sealed, Wording}

  # The tests may run this often, with as much time again for varying arguments.
  @runs 4

  @spec run(State.t(), map) :: {map, State.t()}
  def run(state, %{"site" => site, "ms" => ms} = request) do
    ids = lenders(state, request["tests"] || [], ms)

    if ids != [] and site["key"] in state.plan.switched,
      do: search(state, %{request | "tests" => ids}),
      else: {%{}, state}
  end

  defp lenders(state, ids, ms) do
    cost = &Map.get(state.baseline.ms, &1, 0)

    ids
    |> Enum.filter(&(is_map_key(state.tests, &1) and cost.(&1) < ms / @runs))
    |> Enum.flat_map_reduce(0, fn id, spent ->
      if spent == 0 or spent + cost.(id) < ms / (2 * @runs),
        do: {[id], spent + cost.(id) + 1},
        else: {[], spent}
    end)
    |> elem(0)
  end

  defp search(state, request) do
    with {:ok, changed, state} <- record(state, request, false),
         {:ok, original, state} <- record(state, request, true),
         pairs = differences(original, changed),
         {:ok, pairs, state} <- confirm(state, request, pairs) do
      reached =
        for {call, %{hit?: true}} <- changed, is_map_key(original, call), do: original[call]

      {from, pairs} =
        if pairs == [],
          do: {"varied", Sealed.vary(state, request, reached, request["ms"] / 2)},
          else: {"tests", pairs}

      {Map.put(Wording.best(state, request["site"], pairs, from), :searched, reached != []),
       state}
    else
      {:stopped, state} -> {%{}, state}
    end
  end

  defp record(state, request, control?) do
    {{reply, state}, calls} =
      Recorder.record(state, request, fn ->
        Cast.run(state, Map.put(request, "control", control?))
      end)

    if reply.status == :passed, do: {:ok, calls, state}, else: {:stopped, state}
  end

  defp differences(original, changed) do
    for {call, %{hit?: true} = with_wekufe} <- Enum.sort(changed),
        without = original[call],
        without.outcome != with_wekufe.outcome,
        do: {without, with_wekufe}
  end

  defp confirm(state, _request, []), do: {:ok, [], state}

  defp confirm(state, request, pairs) do
    with {:ok, changed, state} <- record(state, request, false),
         {:ok, original, state} <- record(state, request, true) do
      again? = &(&2[&1.key][:outcome] == &1.outcome)

      {:ok, Enum.filter(pairs, fn {a, b} -> again?.(a, original) and again?.(b, changed) end),
       state}
    end
  end
end
