defmodule Kalku.Switch do
  @moduledoc """
  What woven code calls to learn which wekufe is on. Asking is also how reach is recorded.

  The state is one array of atomics, so every process sees it and none keeps a copy.
  """

  @active 1
  @seen 2
  @limit 3
  @counts 3

  @spec install(non_neg_integer) :: :ok
  def install(sites), do: :persistent_term.put(__MODULE__, :atomics.new(@counts + sites, []))

  @doc "Turns a wekufe on, or with 0 none. Passing it more than `limit` times counts as a loop."
  @spec set(non_neg_integer, non_neg_integer) :: :ok
  def set(key, limit \\ 0) do
    array = array()
    :atomics.put(array, @seen, 0)
    :atomics.put(array, @limit, limit)
    :atomics.put(array, @active, key)
  end

  @doc "How often the wekufe that is on has run."
  @spec passes() :: non_neg_integer
  def passes, do: :atomics.get(array(), @seen)

  @doc "How often each site was reached since the last call."
  @spec drain() :: %{pos_integer => pos_integer}
  def drain do
    array = array()

    for key <- 1..(:atomics.info(array).size - @counts)//1,
        count = :atomics.exchange(array, @counts + key, 0),
        count > 0,
        into: %{},
        do: {key, count}
  end

  @doc "Divides keys into those of the sites, and the places of units in kalku's list."
  @spec sort_out([pos_integer], non_neg_integer) :: {[pos_integer], [non_neg_integer]}
  def sort_out(keys, sites) do
    {reached, entries} = Enum.split_with(keys, &(&1 <= sites))
    {reached, Enum.map(entries, &(&1 - sites - 1))}
  end

  @spec reach([pos_integer]) :: :ok
  def reach(keys), do: count(array(), keys)

  @doc "The key that is on. `reached` are reached by asking; `arms` only when their clause is taken."
  @spec current([pos_integer], [pos_integer]) :: non_neg_integer
  def current(reached, arms) do
    array = array()

    case :atomics.get(array, @active) do
      0 ->
        count(array, reached)
        0

      key ->
        if :lists.member(key, reached) or :lists.member(key, arms), do: see(array)
        key
    end
  end

  @doc "A condition's value, inverted while the wekufe is on."
  @spec flip(term, pos_integer) :: term
  def flip(value, key), do: if(current([key], []) == key, do: !value, else: value)

  defp array, do: :persistent_term.get(__MODULE__)

  defp count(_array, []), do: :ok

  defp count(array, [key | keys]) do
    :atomics.add(array, @counts + key, 1)
    count(array, keys)
  end

  defp see(array) do
    if :atomics.add_get(array, @seen, 1) > :atomics.get(array, @limit), do: Kalku.Watch.looped()
  end
end
