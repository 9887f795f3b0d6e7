defmodule Kalku.Schemata.Clause do
  @moduledoc """
  Switches whole clauses, their patterns and their guards, where no call may stand.

  A guard compares the wekufe's key with a marker. In a `case`, `fn` and the like, `bind_key/1`
  makes the marker a variable that is read beforehand; in a function's head, `Kalku.Schemata.Heads`
  does.
  """

  alias Kalku.Switch
  alias Kalku.Schemata.{Diff, Expression, Heads}

  @key Macro.var(:kalku_key, __MODULE__)

  @doc "Rewrites one clause of `def` or `defp`. A variant may be `:deleted`."
  @spec function(Macro.t(), Diff.variants(), Expression.macros()) :: Diff.rewritten()
  def function({form, meta, [head | rest]} = node, variants, macros) do
    {{name, call_meta, _}, _} = unguard(head)
    {parameters, guard, _} = original = function_parts(node)
    variants = Map.new(variants, fn {key, other} -> {key, function_parts(other)} end)
    {parameters, defaulted} = defaults(original, parameters, variants, macros)
    variants = Map.drop(variants, defaulted)

    # A head with defaults cannot be repeated.
    variants =
      if Enum.any?(parameters, &match?({:\\, _, _}, &1)),
        do: Map.filter(variants, fn {_, other} -> same_patterns?(original, other) end),
        else: variants

    if rest == [] or variants == %{} do
      {{form, meta, [guarded({name, call_meta, parameters}, guard) | rest]}, defaulted}
    else
      {[{_, first_guard, first_blocks} | copies], placed} =
        split(original, variants, Heads.marker(), &Expression.blocks(&1, &2, form, macros))

      definitions =
        for {parameters, guard, blocks} <- [{parameters, first_guard, first_blocks} | copies] do
          {form, meta, [guarded({name, call_meta, parameters}, guard), blocks]}
        end

      enable =
        if Diff.same?(guard, first_guard), do: [], else: [quote(do: Heads.enable(__MODULE__))]

      {{:__block__, [], enable ++ definitions}, defaulted ++ placed}
    end
  end

  @doc "Makes a rewritten clause, and each copy of it, count a key when it is entered."
  @spec entered(Macro.t(), pos_integer | nil) :: Macro.t()
  def entered(node, nil), do: node

  def entered({:__block__, meta, nodes}, key),
    do: {:__block__, meta, Enum.map(nodes, &entered(&1, key))}

  def entered({form, meta, [head, blocks]}, key) when form in [:def, :defp],
    do: {form, meta, [head, Keyword.update!(blocks, :do, &probed(&1, [key]))]}

  def entered(node, _key), do: node

  defp function_parts(:deleted), do: :deleted

  defp function_parts({_, _, [head | rest]}) do
    {{_, _, parameters}, guard} = unguard(head)
    {if(is_list(parameters), do: parameters, else: []), guard, List.first(rest)}
  end

  defp defaults({_, guard, blocks}, parameters, variants, macros) do
    in_head =
      for {key, {others, other_guard, other_blocks}} <- variants,
          Diff.same?({guard, blocks}, {other_guard, other_blocks}),
          into: %{},
          do: {key, others}

    Diff.each(parameters, in_head, fn
      {:\\, meta, [pattern, value]}, others ->
        values =
          for {key, {:\\, _, [same, other]}} <- others,
              Diff.same?(same, pattern),
              into: %{},
              do: {key, other}

        {rewritten, placed} = Expression.body(value, values, macros)
        {{:\\, meta, [pattern, rewritten]}, placed}

      parameter, _others ->
        {parameter, []}
    end)
  end

  defp unguard({:when, _, [call, guard]}), do: {call, guard}
  defp unguard(call), do: {call, nil}

  defp guarded(call, nil), do: call
  defp guarded(call, guard), do: {:when, [], [call, guard]}

  @doc """
  Rewrites a list of `->` clauses. Their heads are patterns (`:match`), the conditions of a
  `cond` (`:condition`), or left as they are (`:bodies`).
  """
  @spec list([Macro.t()], Diff.variants(), atom, Expression.macros()) :: Diff.rewritten()
  def list(clauses, variants, kind, macros) do
    aligned = Map.new(variants, fn {key, others} -> {key, align(clauses, others)} end)
    {rewritten, placed} = Diff.each(clauses, aligned, &arrow(&1, &2, kind, macros))
    {List.flatten(rewritten), placed}
  end

  defp align([clause | clauses] = all, others) when length(all) == length(others) + 1 do
    if others != [] and Diff.same?(clause, hd(others)),
      do: [clause | align(clauses, tl(others))],
      else: [:deleted | others]
  end

  defp align(_clauses, others), do: others

  defp arrow({:->, meta, _} = clause, variants, :match, macros) do
    variants = Map.new(variants, fn {key, other} -> {key, arrow_parts(other)} end)

    {clauses, placed} =
      split(arrow_parts(clause), variants, @key, &Expression.body(&1, &2, macros))

    {for {patterns, guard, body} <- clauses do
       {:->, meta, [if(guard, do: [{:when, [], patterns ++ [guard]}], else: patterns), body]}
     end, placed}
  end

  defp arrow({:->, meta, [test, _] = parts}, variants, kind, macros) do
    deletable? = kind == :condition and not Expression.binds?(test, macros)
    arms = for {key, :deleted} <- variants, deletable?, do: key
    changed = for {key, {:->, _, others}} <- variants, into: %{}, do: {key, others}
    value = &Expression.rewrite(&1, &2, macros)
    head = if kind == :condition, do: &Diff.each(&1, &2, value), else: &Diff.fixed/2
    {[head, body], placed} = Diff.each(parts, changed, [head, &Expression.body(&1, &2, macros)])
    {{:->, meta, [unless_deleted(head, arms), probed(body, arms)]}, arms ++ placed}
  end

  defp arrow(spliced, _variants, _kind, _macros), do: {spliced, []}

  defp arrow_parts(:deleted), do: :deleted

  defp arrow_parts({:->, _, [[{:when, _, parts}], body]}),
    do: {Enum.drop(parts, -1), List.last(parts), body}

  defp arrow_parts({:->, _, [patterns, body]}), do: {patterns, nil, body}

  defp unless_deleted(head, []), do: head

  defp unless_deleted([condition], arms) do
    on = quote(do: :lists.member(Switch.current([], unquote(arms)), unquote(arms)))
    [quote(do: not unquote(on) && unquote(condition))]
  end

  # Returns the clause, then a copy for each variant that has other patterns.
  defp split({patterns, guard, body} = original, variants, key, rewrite_body) do
    arms = for {arm, :deleted} <- variants, do: arm

    {in_body, in_head} =
      variants
      |> Map.drop(arms)
      |> Enum.split_with(fn {_, {others, test, _}} ->
        Diff.same?({patterns, guard}, {others, test})
      end)

    {in_guard, copied} =
      Enum.split_with(in_head, fn {_, {_, _, other} = variant} ->
        same_patterns?(original, variant) and Diff.same?(body, other)
      end)

    {rewritten, placed} =
      rewrite_body.(body, Map.new(in_body, fn {on, {_, _, other}} -> {on, other} end))

    switched = arms ++ Enum.map(in_head, &elem(&1, 0))
    unchanged = Enum.reduce(switched, guard, &only(&2, :"=/=", key, &1))
    guards = [unchanged | for({on, {_, test, _}} <- in_guard, do: only(test, :"=:=", key, on))]

    copies =
      for {on, {others, test, other}} <- copied, do: {others, only(test, :"=:=", key, on), other}

    {[{patterns, any(guards), probed(rewritten, arms)} | copies], switched ++ placed}
  end

  defp same_patterns?({patterns, _, _}, other),
    do: other != :deleted and Diff.same?(patterns, elem(other, 0))

  defp only(nil, operator, key, on), do: {{:., [], [:erlang, operator]}, [], [key, on]}

  defp only({:when, meta, tests}, operator, key, on) do
    {:when, meta, Enum.map(tests, &only(&1, operator, key, on))}
  end

  defp only(test, operator, key, on) do
    quote(do: :erlang.andalso(unquote(only(nil, operator, key, on)), unquote(test)))
  end

  defp any([guard]), do: guard
  defp any([{:when, _, tests} | guards]), do: any(tests ++ guards)
  defp any([guard | guards]), do: {:when, [], [guard, any(guards)]}

  defp probed(body, []), do: body
  defp probed([{:do, body} | blocks], arms), do: [{:do, probed(body, arms)} | blocks]
  defp probed(body, arms), do: {:__block__, [], [quote(do: Switch.reach(unquote(arms))), body]}

  @doc "Binds the active key to a variable ahead of a form whose guards compare with it."
  @spec bind_key(Macro.t()) :: Macro.t()
  def bind_key({form, _, args} = node) when form in [:fn, :case, :with, :receive] do
    clauses =
      if form == :fn,
        do: args,
        else: for({_, [_ | _] = block} <- List.wrap(List.last(args)), clause <- block, do: clause)

    tests =
      for {:->, _, [[{:when, _, _} = head], _]} <- clauses,
          {{:., _, [:erlang, operator]}, _, [@key, on]} <- Macro.prewalker(head),
          do: {operator, on}

    case Heads.keys(tests) do
      {[], []} ->
        node

      {reached, arms} ->
        {:__block__, [],
         [quote(do: unquote(@key) = Switch.current(unquote(reached), unquote(arms))), node]}
    end
  end

  def bind_key(node), do: node
end
