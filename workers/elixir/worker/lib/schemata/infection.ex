defmodule Kalku.Schemata.Infection do
  @moduledoc """
  Adds probes to the unchanged code, which note whether a wekufe would have given another result.
  In mutation testing that is called infection. A test with none cannot kill the wekufe.
  """

  alias Kalku.Schemata.Diff
  alias Kalku.Switch

  @comparisons [:<, :<=, :>, :>=, :==, :!=, :===, :!==]
  @connectives [:and, :or, :&&, :||]
  @harmless @comparisons ++
              ~w(! && || is_nil is_atom is_binary is_boolean is_integer is_list is_map)a

  @left Macro.var(:kalku_left, __MODULE__)
  @right Macro.var(:kalku_right, __MODULE__)

  @doc "`rewritten` is `original` with the switches of the sites inside it."
  @spec probe(Macro.t(), Macro.t(), Diff.variants()) :: Macro.t()
  def probe(rewritten, original, variants) do
    {negations, others} =
      Enum.split_with(variants, fn {_, variant} -> negation?(variant, original) end)

    # A node has one operator, so at most one variant swaps it.
    probed =
      case Enum.find(others, fn {_, variant} -> swaps_operator?(variant, original) end) do
        {key, {operator, _, _}} -> operator(rewritten, original, operator, key)
        nil -> rewritten
      end

    for {key, _} <- negations, reduce: probed do
      node -> quote(do: Switch.negated(unquote(node), unquote(key)))
    end
  end

  defp negation?({:!, _, [condition]}, original), do: Diff.same?(condition, original)
  defp negation?(_variant, _original), do: false

  defp swaps_operator?({new, _, sides}, {old, _, [_, _] = same}) do
    Enum.any?([@comparisons, @connectives], &(new in &1 and old in &1)) and
      Diff.same?(sides, same)
  end

  defp swaps_operator?(_variant, _original), do: false

  defp operator({old, meta, [left, right]}, _original, new, key) when old in @comparisons do
    [result, with_wekufe] = for operator <- [old, new], do: {operator, meta, [@left, @right]}

    quote do
      case {unquote(left), unquote(right)} do
        {unquote(@left), unquote(@right)} ->
          Switch.compared(unquote(result), unquote(with_wekufe), unquote(key))
      end
    end
  end

  # Exactly one of `and` and `or` evaluates the right side. They can act the same only if
  # evaluating it does nothing, and only then may the probe evaluate it too.
  defp operator(
         {old, meta, [left, right]} = rewritten,
         {_, _, [plain_left, plain_right]},
         _new,
         key
       ) do
    if harmless?(plain_right) and not assigns?(plain_left),
      do:
        {old, meta,
         [quote(do: Switch.connected(unquote(left), unquote(plain_right), unquote(key))), right]},
      else: rewritten
  end

  defp harmless?({:@, _, [{_, _, context}]}), do: is_atom(context)
  defp harmless?({_variable, _, context}) when is_atom(context), do: true
  defp harmless?({form, _, args}), do: form in @harmless and Enum.all?(args, &harmless?/1)
  defp harmless?(leaf), do: is_atom(leaf) or is_number(leaf) or is_binary(leaf)

  defp assigns?(node), do: Enum.any?(Macro.prewalker(node), &match?({:=, _, _}, &1))
end
