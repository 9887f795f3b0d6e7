defmodule Kalku.Sites.Spells do
  @moduledoc "The edits of the six default spells."

  alias Kalku.Sites.{Scope, Source, Span}

  @type edit :: {spell :: atom, Source.range(), replacement :: String.t()}

  @swaps %{
    >=: {:compare, ">"},
    >: {:compare, ">="},
    <=: {:compare, "<"},
    <: {:compare, "<="},
    ==: {:compare, "!="},
    !=: {:compare, "=="},
    ===: {:compare, "!=="},
    !==: {:compare, "==="},
    and: {:connect, "or"},
    or: {:connect, "and"},
    &&: {:connect, "||"},
    ||: {:connect, "&&"}
  }

  @opposites %{true => "false", false => "true", ok: ":error", error: ":ok"}

  # These macros look like calls with one argument, but that argument is not a value.
  @not_calls ~w(var! alias! binding defstruct defexception defoverridable dbg)

  @doc "The edits of a node itself, not of what is inside it."
  @spec at(Macro.t(), Scope.t()) :: [edit]
  def at({operator, meta, [_, _]}, scope) when is_map_key(@swaps, operator) do
    {spell, replacement} = @swaps[operator]
    [{spell, Span.token(meta, operator, scope.source), replacement}]
  end

  def at({form, meta, args}, scope) when form in [:if, :unless] and is_list(args) do
    [{:negate, Span.token(meta, form, scope.source), if(form == :if, do: "unless", else: "if")}]
  end

  def at({:|>, meta, [_, stage]}, %{mode: :body} = scope) do
    {_, stop} = Span.of([stage], scope.source)
    [{:call, {Source.offset(scope.source, meta), stop}, ""}]
  end

  def at({:__block__, meta, [number]}, scope) when is_number(number) do
    decimal? = meta[:token] =~ ~r/^[\d_.]+$/
    range = Span.token(meta, meta[:token], scope.source)
    if decimal? and number + 1 != number, do: [{:literal, range, "#{number + 1}"}], else: []
  end

  def at({:__block__, meta, [atom]} = node, scope) when is_map_key(@opposites, atom) do
    if meta[:format] == :keyword, do: [], else: [literal(node, @opposites[atom], scope)]
  end

  def at(node, scope) do
    cond do
      text?(node) -> [literal(node, ~s(""), scope)]
      droppable?(node, scope) -> [dropped_call(node, scope)]
      true -> []
    end
  end

  @doc "Whether a node is a string that is not empty."
  @spec text?(Macro.t()) :: boolean
  def text?({:__block__, _, [text]}), do: is_binary(text) and text != ""
  def text?({:<<>>, meta, _}), do: meta[:delimiter] != nil

  def text?({sigil, _, [{:<<>>, _, parts}, _]}) when sigil in [:sigil_s, :sigil_S] do
    parts not in [[], [""]]
  end

  def text?(_node), do: false

  @spec arm(Macro.t(), Scope.t()) :: edit
  def arm(clause, scope), do: {:arm, Span.of(clause, scope.source), ""}

  @doc "Inverts a guard, a filter of `for` or a condition of `cond`."
  @spec negation(Macro.t(), Scope.t()) :: edit
  def negation(condition, scope) do
    range = Span.of(condition, scope.source)
    operator = if scope.mode == :guard, do: "not ", else: "!"
    {:negate, range, operator <> operand(condition, scope)}
  end

  defp literal(node, replacement, scope), do: {:literal, Span.of(node, scope.source), replacement}

  defp droppable?({form, _, [argument]} = node, %{mode: :body, piped: false} = scope) do
    name = Scope.call_name(node)
    anonymous? = match?({:., _, [_]}, form)
    # Outside a function, a statement that calls is a declaration: `plug :auth`.
    declaration? = scope.function == nil and Span.header(node, scope.source) == scope.statement

    (anonymous? or (name != nil and name not in @not_calls)) and not declaration? and
      not is_list(argument) and not match?({:unquote_splicing, _, _}, argument)
  end

  defp droppable?(_node, _scope), do: false

  defp dropped_call({_, _, [argument]} = node, scope) do
    range = Span.of(node, scope.source)

    if range == scope.statement,
      do: {:call, range, Source.slice(scope.source, Span.of(argument, scope.source))},
      else: {:call, range, operand(argument, scope)}
  end

  @doc "The range of a condition's `==` or the like. Swapping that is the same as inverting the condition."
  @spec equality(Macro.t(), Scope.t()) :: Source.range() | nil
  def equality({operator, meta, [_, _]}, scope) when operator in [:==, :!=, :===, :!==],
    do: Span.token(meta, operator, scope.source)

  def equality(_node, _scope), do: nil

  @doc "A node's text, in parentheses where its new neighbours could regroup it."
  @spec operand(Macro.t(), Scope.t()) :: String.t()
  def operand(node, scope) do
    text = Source.slice(scope.source, Span.of(node, scope.source))
    if needs_parentheses?(node), do: "(#{text})", else: text
  end

  defp needs_parentheses?({:__block__, _, [{:not, _, _}]}), do: true
  defp needs_parentheses?({:@, _, _}), do: false

  defp needs_parentheses?({name, meta, [_ | _] = args} = node) do
    bare_call? = Scope.call_name(node) != nil and meta[:closing] == nil and !meta[:delimiter]
    bare_call? or meta[:do] != nil or (is_atom(name) and Macro.operator?(name, length(args)))
  end

  defp needs_parentheses?(_node), do: false
end
