defmodule Kalku.Sites.Values do
  @moduledoc "The edits of `arithmetic` and `return`."

  alias Kalku.Sites.{Noise, Scope, Span, Spells, Walk}

  @neighbours %{+: "-", -: "+", *: "/", /: "*", min: "max", max: "min"}
  @never_return ~w(raise reraise throw exit)

  @spec arithmetic(Macro.t(), Scope.t()) :: [Spells.edit()]
  def arithmetic({name, meta, args} = node, %{mode: mode} = scope)
      when is_list(args) and mode != :pattern do
    case Scope.arguments(node, scope) do
      [_, _] when is_map_key(@neighbours, name) ->
        [{:arithmetic, Span.token(meta, name, scope.source), @neighbours[name]}]

      [left, right] when name in [:div, :rem] and not scope.piped ->
        product = "(#{Spells.operand(left, scope)} * #{Spells.operand(right, scope)})"
        [{:arithmetic, Span.of(node, scope.source), product}]

      _ ->
        []
    end
  end

  def arithmetic(_node, _scope), do: []

  @doc "Empties the last expression of a function's body, unless one of the `others` lies in it."
  @spec return(Macro.t(), [Walk.found()], Scope.t()) :: [Walk.found()]
  def return({:__block__, _, [_, _ | _] = statements}, others, scope),
    do: return(List.last(statements), others, scope)

  def return(last, others, scope) do
    with {start, stop} = range <- Span.of(last, scope.source),
         empty when empty != nil <- empty(last),
         false <-
           Enum.any?(others, fn {{_, {at, _}, _}, %{noise: noise}} ->
             noise == nil and start <= at and at < stop
           end) do
      noise = scope.noise || Noise.around(last)
      calls = List.wrap(Scope.call_name(last))
      statement = Span.header(last, scope.source)

      [
        {{:return, range, empty},
         %{scope | noise: noise, calls: calls, statement: statement, form: range}}
      ]
    else
      _ -> []
    end
  end

  defp empty({:__block__, _, [value]}) when value in [nil, [], ""], do: nil
  defp empty({:__block__, _, [list]}) when is_list(list), do: "[]"
  defp empty({:%{}, _, pairs}), do: if(pairs != [], do: "%{}")
  defp empty(node), do: if(Scope.call_name(node) not in @never_return, do: "nil")
end
