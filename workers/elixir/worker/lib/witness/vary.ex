defmodule Kalku.Witness.Vary do
  @moduledoc "Makes small changes to arguments, in the same sequence on every run, and shrinks them."

  alias Kalku.Compiler

  @max_length 260
  @max_shrinks 300

  @type pool :: %{numbers: [number], texts: [binary]}

  @doc "Starts the sequence anew, and gathers the numbers and short strings in some terms."
  @spec pool([term]) :: pool
  def pool(lenders) do
    :rand.seed(:exsss, 1)
    leaves = for {_, part} <- places(lenders), uniq: true, do: part

    %{
      numbers: Enum.uniq(Enum.filter(leaves, &is_number/1) ++ [0, 1]),
      texts:
        Enum.uniq(
          Enum.filter(leaves, &(is_binary(&1) and byte_size(&1) < 40)) ++ ["", "a", " ", "0", "-"]
        )
    }
  end

  @spec vary([term], pool) :: [term]
  def vary(args, pool) do
    for _ <- 1..pick([1, 2]), reduce: args do
      args ->
        case places_in(args) do
          [] ->
            args

          places ->
            {{path, part}, {_, other}} = {Enum.random(places), Enum.random(places)}
            put(args, path, change(part, other, pool))
        end
    end
  end

  # The start of a list is favoured, since the constants of the code are there.
  defp pick(list), do: Enum.at(list, :rand.uniform(:rand.uniform(length(list))) - 1)
  defp near(pool), do: pick(pool.numbers) + pick([0, 1, -1])
  defp size(pool), do: pool |> near() |> trunc() |> max(0) |> min(@max_length)

  defp change(part, _other, _pool) when is_boolean(part), do: not part

  # Equal sides are what a comparison's wekufe needs, so a part may become another.
  defp change(part, other, pool) when is_number(part) do
    like = if is_number(other), do: other, else: -near(pool)
    number = Enum.random([near(pool), near(pool), near(pool), like, part + pick([1, -1])])
    if is_integer(part), do: trunc(number), else: number / 1
  end

  defp change(part, other, pool) when is_binary(part) do
    # A number in the code may be a character.
    code = near(pool)
    word = if code in 0..127 and :rand.uniform(3) == 1, do: <<code>>, else: pick(pool.texts)
    {left, right} = String.split_at(part, :rand.uniform(String.length(part) + 1) - 1)
    {_, rest} = String.split_at(right, 1)
    like = if is_binary(other), do: other, else: to_string(near(pool))

    Enum.random(
      [word, like, word <> part, part <> word, left <> word <> right, left <> word <> rest] ++
        [left <> rest, left, String.duplicate("a", size(pool))]
    )
  end

  defp change([], _other, _pool), do: []

  defp change(part, _other, pool) when is_list(part) do
    sized = part |> Stream.cycle() |> Enum.take(size(pool))

    Enum.random([
      List.delete_at(part, :rand.uniform(length(part)) - 1),
      part ++ [pick(part)],
      [],
      sized
    ])
  end

  @doc "Returns the simplest arguments that it finds, by a bounded number of small steps, of which `holds?` is true."
  @spec shrink([term], ([term] -> as_boolean(term)), non_neg_integer) :: [term]
  def shrink(args, holds?, tries \\ @max_shrinks) do
    simpler =
      args
      |> places_in()
      |> Stream.flat_map(fn {path, part} -> Stream.map(simpler(part), &put(args, path, &1)) end)
      |> Stream.with_index(1)
      |> Stream.take(tries)

    case Enum.find(simpler, &holds?.(elem(&1, 0))) do
      nil -> args
      {found, used} -> shrink(found, holds?, tries - used)
    end
  end

  defp simpler(part) when is_integer(part) and abs(part) > 1, do: [1, div(part, 2)]

  defp simpler(part) when is_list(part),
    do: for(i <- 0..(length(part) - 1)//1, do: List.delete_at(part, i))

  defp simpler(part) when is_binary(part),
    do: part |> String.codepoints() |> simpler() |> Enum.map(&Enum.join/1)

  defp simpler(_part), do: []

  defp places_in(args), do: places(List.to_tuple(args))

  # Each part that may be changed, with the indices and keys that lead to it.
  defp places(term) when is_number(term) or is_binary(term) or is_boolean(term), do: [{[], term}]

  defp places(term) when length(term) >= 0,
    do: [{[], term} | below(Enum.with_index(term, &{&2, &1}))]

  defp places(term) when is_tuple(term),
    do: below(Enum.with_index(Tuple.to_list(term), &{&2, &1}))

  # Elixir's own structs, such as dates and sets, have rules about their fields.
  defp places(%module{} = term),
    do: if(Compiler.bundled?(module), do: [], else: places(Map.from_struct(term)))

  defp places(term) when is_map(term), do: below(Enum.sort(term))
  defp places(_other), do: []

  defp below(parts),
    do: for({step, part} <- parts, {path, leaf} <- places(part), do: {[step | path], leaf})

  defp put(_term, [], new), do: new

  defp put(term, [i | path], new) when is_list(term),
    do: List.update_at(term, i, &put(&1, path, new))

  defp put(term, [i | path], new) when is_tuple(term),
    do: put_elem(term, i, put(elem(term, i), path, new))

  defp put(term, [key | path], new), do: Map.update!(term, key, &put(&1, path, new))
end
