defmodule Kalku.Switch do
  @moduledoc """
  What the mutant schemata call to learn which wekufe is on. With none on, the same calls record
  coverage: which sites ran, and whether their wekufe would have given another result.

  The state is one array of atomics, so every process sees it and none keeps a copy. Another node
  that loads the schemata has no array, and goes through `Kalku.Switch.Remote`.
  """

  alias Kalku.Switch.Remote

  @typedoc "How often a site ran, and in how many of those runs its wekufe is known to act the same, or not."
  @type counts :: {hits :: pos_integer, same :: non_neg_integer, changed :: non_neg_integer}
  @type coverage :: %{pos_integer => counts}

  # The first slots are about the wekufe that is on. Each key then has one slot for each of its counts.
  @active 1
  @hits 2
  @max_hits 3
  @earliest_stop 4
  @any_others 5
  @header 5
  @per_key 4
  # The last slot of a key is 0 unless it is on as one of a cast's others. It is then one more than its runs.
  @as_other 3

  @no_limit 2 ** 62

  @spec install(non_neg_integer) :: :ok
  def install(keys),
    do: :persistent_term.put(__MODULE__, :atomics.new(@header + @per_key * keys, []))

  @doc """
  Turns a wekufe on, or with 0 none. `loop` is the cast's limit: once the site has run more than
  `steps` times, and `ms` have passed, the cast ends as a runaway loop.
  """
  @spec set(non_neg_integer, map | nil) :: :ok
  def set(key, loop \\ nil) do
    array = array()
    :atomics.put(array, @hits, 0)
    :atomics.put(array, @max_hits, min(loop["steps"] || @no_limit, @no_limit))
    :atomics.put(array, @earliest_stop, now() + round(loop["ms"] || 0))
    :atomics.put(array, @active, key)
  end

  @doc "Turns on further wekufe, each of another function."
  @spec set_others([pos_integer]) :: :ok
  def set_others(keys) do
    for key <- keys, do: :atomics.put(array(), slot(key) + @as_other, 1)
    :atomics.put(array(), @any_others, length(keys))
  end

  @doc "Turns them off, and tells how often each has run."
  @spec take_others([pos_integer]) :: [non_neg_integer]
  def take_others(keys) do
    :atomics.put(array(), @any_others, 0)
    for key <- keys, do: :atomics.exchange(array(), slot(key) + @as_other, 0) - 1
  end

  @doc "How often the wekufe that is on has run."
  @spec hits() :: non_neg_integer
  def hits, do: :atomics.get(array(), @hits)

  @doc "The coverage since the last call."
  @spec drain() :: coverage
  def drain do
    array = array()
    take = &:atomics.exchange(array, slot(&1) + &2, 0)

    for key <- 1..div(:atomics.info(array).size - @header, @per_key)//1,
        hits = :atomics.exchange(array, slot(key), 0),
        hits > 0,
        into: %{},
        do: {key, {hits, take.(key, 1), take.(key, 2)}}
  end

  @spec merge(coverage, coverage) :: coverage
  def merge(one, other),
    do: Map.merge(one, other, fn _key, {a, b, c}, {d, e, f} -> {a + d, b + e, c + f} end)

  @doc "Divides keys into those of sites, and the places of units in kalku's list."
  @spec split_keys([pos_integer], non_neg_integer) :: {[pos_integer], [non_neg_integer]}
  def split_keys(keys, sites) do
    {reached, entries} = Enum.split_with(keys, &(&1 <= sites))
    {reached, Enum.map(entries, &(&1 - sites - 1))}
  end

  @doc "Counts a run of each key."
  @spec reach([pos_integer]) :: :ok
  def reach(keys), do: count(array(), keys)

  @doc """
  The key that is on. This call counts as a run of the sites in `reached`. Those in `arms` delete
  a clause, and count a run only when that clause is taken.
  """
  @spec current([pos_integer], [pos_integer]) :: non_neg_integer
  def current(reached, arms) do
    array = array()

    case array && :atomics.get(array, @active) do
      nil ->
        Remote.current(reached, arms)

      0 ->
        count(array, reached)
        0

      key ->
        if :lists.member(key, reached) or :lists.member(key, arms) do
          guard_loop(array)
          key
        else
          (:atomics.get(array, @any_others) > 0 && other(array, reached ++ arms)) || key
        end
    end
  end

  defp other(array, keys) do
    if key = Enum.find(keys, &(:atomics.get(array, slot(&1) + @as_other) > 0)) do
      :atomics.add(array, slot(key) + @as_other, 1)
      key
    end
  end

  @doc "A condition's value, inverted while the wekufe is on."
  @spec flip(term, pos_integer) :: term
  def flip(value, key), do: if(current([key], []) == key, do: !value, else: negated(value, key))

  @doc "Returns a condition's value, and notes that negating it gives another."
  @spec negated(term, pos_integer) :: term
  def negated(value, key), do: note(value, key, false)

  @doc "Returns a comparison's result, and notes whether the wekufe's is the same."
  @spec compared(term, term, pos_integer) :: term
  def compared(result, with_wekufe, key), do: note(result, key, result === with_wekufe)

  @doc "Returns the left side of `and` or `or`. The two give one result if the sides are one boolean."
  @spec connected(term, term, pos_integer) :: term
  def connected(left, right, key) when is_boolean(left) and is_boolean(right),
    do: note(left, key, left === right)

  def connected(left, _right, _key), do: left

  defp note(value, key, same?) do
    array = array()

    if array && :atomics.get(array, @active) == 0,
      do: :atomics.add(array, slot(key) + if(same?, do: 1, else: 2), 1)

    value
  end

  defp array, do: :persistent_term.get(__MODULE__, nil)

  @compile {:inline, slot: 1}
  defp slot(key), do: @header + @per_key * (key - 1) + 1

  defp count(nil, keys), do: Remote.reach(keys)
  defp count(_array, []), do: :ok

  defp count(array, [key | keys]) do
    :atomics.add(array, slot(key), 1)
    count(array, keys)
  end

  defp guard_loop(array) do
    if :atomics.add_get(array, @hits, 1) > :atomics.get(array, @max_hits) and
         now() >= :atomics.get(array, @earliest_stop),
       do: Kalku.Watchdog.looped()
  end

  defp now, do: :erlang.monotonic_time(:millisecond)
end
