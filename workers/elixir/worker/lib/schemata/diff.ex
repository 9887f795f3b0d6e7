defmodule Kalku.Schemata.Diff do
  @moduledoc """
  Compares a node with its variants: the same node as each wekufe has it, by key.

  A rewriter takes a node and its variants, and returns the rewritten node with the keys it placed.
  """

  @type variants :: %{pos_integer => term}
  @type rewritten :: {term, [pos_integer]}
  @type rewriter :: (term, variants -> rewritten)

  @doc "Equality that ignores metadata."
  @spec same?(term, term) :: boolean
  def same?({a, _, b}, {c, _, d}), do: same?(a, c) and same?(b, d)
  def same?({a, b}, {c, d}), do: same?(a, c) and same?(b, d)
  def same?([a | b], [c | d]), do: same?(a, c) and same?(b, d)
  def same?(a, b), do: a === b

  @doc "Hands each variant that differs in just one of the nodes to that node's rewriter."
  @spec each([term], variants, rewriter | [rewriter]) :: rewritten
  def each(nodes, variants, rewriter) when is_function(rewriter) do
    each(nodes, variants, List.duplicate(rewriter, length(nodes)))
  end

  def each(nodes, variants, rewriters) do
    by_index =
      for {key, others} when length(others) == length(nodes) <- variants,
          [index] <- [differences(nodes, others)] do
        {index, {key, Enum.at(others, index)}}
      end
      |> Enum.group_by(&elem(&1, 0), &elem(&1, 1))

    {rewritten, placed} =
      Enum.zip(nodes, rewriters)
      |> Enum.with_index(fn {node, rewriter}, index ->
        if by_index[index], do: rewriter.(node, Map.new(by_index[index])), else: {node, []}
      end)
      |> Enum.unzip()

    {rewritten, Enum.concat(placed)}
  end

  @doc "Takes a part out of each variant, leaving out those for which `part` gives `:error`."
  @spec narrow(variants, (term -> {:ok, term} | :error)) :: variants
  def narrow(variants, part) do
    for {key, variant} <- variants, {:ok, inner} <- [part.(variant)], into: %{}, do: {key, inner}
  end

  @doc "The rewriter of a place that can hold no switch."
  @spec fixed(term, variants) :: rewritten
  def fixed(node, _variants), do: {node, []}

  defp differences(nodes, others) do
    for {{a, b}, index} <- nodes |> Enum.zip(others) |> Enum.with_index(),
        not same?(a, b),
        do: index
  end
end
