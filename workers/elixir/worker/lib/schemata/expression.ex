defmodule Kalku.Schemata.Expression do
  @moduledoc """
  Puts each variant behind a switch at the smallest expression that holds its difference.

  A variant that has no place in a node is left for the node above. Since variants are parsed
  from the patched text, wherever one lands it means exactly what the patch means.
  """

  alias Kalku.Switch
  alias Kalku.Schemata.{Clause, Diff, Infection}

  @with_blocks [:if, :unless, :case, :cond, :with, :for, :receive, :try]

  # Macros and special forms whose arguments are known to be code.
  @transparent ~w(&& || and or ! <> .. ..// in to_string raise reraise then tap is_nil {} %{} |
                  __block__ fn % = <-)a

  # Forms whose arguments are not ordinary expressions, but which bind no variable.
  @sealed ~w(& @ quote match? is_struct is_exception __aliases__ sigil_c sigil_C sigil_r sigil_R
             sigil_s sigil_S sigil_w sigil_W put_in update_in pop_in get_in get_and_update_in)a

  @type macros :: MapSet.t(atom)

  @doc "Rewrites a place that has a scope of its own, where every variant fits."
  @spec body(Macro.t(), Diff.variants(), macros) :: Diff.rewritten()
  def body(node, variants, macros) do
    {inner, placed} = descend(node, variants, macros)
    here = Map.drop(variants, placed)
    {switch(probe(inner, node, here, macros), here), Map.keys(variants)}
  end

  @spec rewrite(Macro.t(), Diff.variants(), macros) :: Diff.rewritten()
  def rewrite(node, variants, macros) do
    if standalone?(node) and not binds?(node, macros),
      do: body(node, variants, macros),
      else: descend(node, variants, macros)
  end

  # A project may define an operator as a macro of its own, which must see the code as it is written.
  defp probe(inner, node, variants, macros) do
    if match?({_, _, args} when is_list(args), node) and opaque?(node, macros),
      do: inner,
      else: Infection.probe(inner, node, variants)
  end

  defp switch(node, variants) when variants == %{}, do: node

  defp switch(node, variants) do
    clauses =
      for {key, other} <- Enum.to_list(variants) ++ [{{:_, [], nil}, node}],
          do: {:->, [], [[key], other]}

    {:case, [], [quote(do: Switch.current(unquote(Map.keys(variants)), [])), [do: clauses]]}
  end

  defp descend(node, variants, macros) do
    parts(unpipe(node), Map.new(variants, fn {key, other} -> {key, unpipe(other)} end), macros)
  end

  defp unpipe({:|>, _, [left, {form, meta, args}]}) when form != :unquote and is_list(args) do
    {form, meta, [left | args]}
  end

  defp unpipe(node), do: node

  defp parts({form, meta, args} = node, variants, macros) when is_list(args) do
    alike =
      Diff.narrow(variants, fn
        {other, _, args} when is_list(args) ->
          if Diff.same?(form, other), do: {:ok, args}, else: :error

        _ ->
          :error
      end)

    if opaque?(node, macros) do
      {node, []}
    else
      {rewritten, placed} = arguments(form, args, alike, macros)
      {rewritten, flipped} = flip(form, args, rewritten, variants)
      {Clause.bind_key({form, meta, rewritten}), flipped ++ placed}
    end
  end

  defp parts({left, right}, variants, macros) do
    pairs =
      Diff.narrow(variants, &if(match?({_, _}, &1), do: {:ok, Tuple.to_list(&1)}, else: :error))

    {rewritten, placed} = parts([left, right], pairs, macros)
    {List.to_tuple(rewritten), placed}
  end

  defp parts(nodes, variants, macros) when is_list(nodes) do
    Diff.each(nodes, variants, &rewrite(&1, &2, macros))
  end

  defp parts(leaf, _variants, _macros), do: {leaf, []}

  defp arguments(:fn, clauses, variants, macros),
    do: Clause.list(clauses, variants, :match, macros)

  defp arguments(:%, args, variants, macros) do
    Diff.each(args, variants, [&Diff.fixed/2, &descend(&1, &2, macros)])
  end

  defp arguments(form, [_, _] = args, variants, macros) when form in [:=, :<-] do
    Diff.each(args, variants, [&Diff.fixed/2, &rewrite(&1, &2, macros)])
  end

  defp arguments(form, args, variants, macros) when form in @with_blocks do
    values = List.duplicate(&rewrite(&1, &2, macros), length(args) - 1)
    Diff.each(args, variants, values ++ [&blocks(&1, &2, form, macros)])
  end

  defp arguments(_form, args, variants, macros), do: parts(args, variants, macros)

  @doc "Rewrites the keyword list that holds the `do` and other blocks of a form."
  @spec blocks(Macro.t(), Diff.variants(), atom, macros) :: Diff.rewritten()
  def blocks(pairs, variants, form, macros) do
    if Keyword.keyword?(pairs) do
      names = Keyword.keys(pairs)

      values =
        Diff.narrow(
          variants,
          &if(Keyword.keyword?(&1) and Keyword.keys(&1) == names,
            do: {:ok, Keyword.values(&1)},
            else: :error
          )
        )

      rewriters = for name <- names, do: &block(&1, &2, {form, name}, macros)
      {rewritten, placed} = Diff.each(Keyword.values(pairs), values, rewriters)
      {Enum.zip(names, rewritten), placed}
    else
      {pairs, []}
    end
  end

  defp block([{:->, _, _} | _] = clauses, variants, place, macros) do
    kind =
      case place do
        {:cond, :do} -> :condition
        place when place in [case: :do, with: :else, receive: :do] -> :match
        _ -> :bodies
      end

    Clause.list(clauses, variants, kind, macros)
  end

  defp block(node, variants, {_, name}, macros) when name in [:do, :else, :after] do
    body(node, variants, macros)
  end

  defp block(node, _variants, _option, _macros), do: {node, []}

  # Swapping `if` and `unless` inverts the condition, which saves a copy of both branches.
  defp flip(form, args, [condition | rest], variants) when form in [:if, :unless] do
    swapped = {if(form == :if, do: :unless, else: :if), [], args}
    keys = for {key, other} <- variants, Diff.same?(other, swapped), do: key

    {[Enum.reduce(keys, condition, &quote(do: Switch.flip(unquote(&2), unquote(&1)))) | rest],
     keys}
  end

  defp flip(_form, _args, rewritten, _variants), do: {rewritten, []}

  defp standalone?({form, _, _}), do: form not in [:|, :unquote_splicing]
  defp standalone?(node), do: not is_tuple(node) and not is_list(node)

  defp opaque?({form, _, _}, _macros) when form in @with_blocks or form in @transparent, do: false

  defp opaque?({form, _, args}, macros) when is_atom(form) do
    form in @sealed or Macro.special_form?(form, length(args)) or form in macros
  end

  defp opaque?({{:., _, [_, name]}, _, _}, macros), do: name in macros
  defp opaque?(_call, _macros), do: false

  @doc "Whether a node may bind a variable for later code, which a switch around it would hide."
  @spec binds?(Macro.t(), macros) :: boolean
  def binds?({form, _, [_, _]}, _macros) when form in [:=, :<-], do: true

  def binds?({form, _, [subject, _]}, macros) when form in [:if, :unless, :case],
    do: binds?(subject, macros)

  def binds?({form, _, _}, _macros)
      when form in [:fn, :&, :quote, :match?] or form in @with_blocks,
      do: false

  def binds?({form, _, args} = node, macros) when is_list(args) do
    unknown_macro? =
      opaque?(node, macros) and form not in @sealed and form not in [:|>, :<<>>, :"::", :.]

    unknown_macro? or binds?([form | args], macros)
  end

  def binds?({left, right}, macros), do: binds?([left, right], macros)
  def binds?(nodes, macros) when is_list(nodes), do: Enum.any?(nodes, &binds?(&1, macros))
  def binds?(_leaf, _macros), do: false
end
