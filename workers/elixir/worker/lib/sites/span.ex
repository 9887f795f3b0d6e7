defmodule Kalku.Sites.Span do
  @moduledoc "The bytes that a node covers. The parser gives starts, and ends only of brackets."

  alias Kalku.Sites.Source

  @closers %{"(" => ")", "[" => "]", "{" => "}", "<" => ">"}

  @spec of(Macro.t(), Source.t()) :: Source.range() | nil
  def of({:&, meta, [index]}, source) when is_integer(index), do: token(meta, "&#{index}", source)

  def of({form, meta, args} = node, source) do
    if meta[:delimiter] && not named_by_string?(node) do
      delimited(node, source)
    else
      parts = if is_list(args), do: [form | args], else: []
      union([own(node, source), of(parts, source) | brackets(meta, source)])
    end
  end

  def of({left, right}, source), do: of([left, right], source)

  def of(nodes, source) when is_list(nodes) do
    nodes |> Enum.map(&(&1 |> of(source) |> parenthesised(source))) |> union()
  end

  def of(_bare_literal, _source), do: nil

  @doc "The range of a token that starts where the metadata points."
  @spec token(keyword, String.t() | atom, Source.t()) :: Source.range()
  def token(meta, text, source) do
    start = Source.offset(source, meta)
    {start, start + byte_size(to_string(text))}
  end

  @doc "The range of a statement, up to its `do` if it has a block."
  @spec header(Macro.t(), Source.t()) :: Source.range() | nil
  def header(node, source) do
    with {_, meta, _} <- node, opening when is_list(opening) <- meta[:do] do
      {elem(of(node, source), 0), Source.offset(source, opening)}
    else
      _ -> of(node, source)
    end
  end

  defp named_by_string?(node), do: match?({{:., _, [left, _]}, _, _} when is_tuple(left), node)

  defp own({:->, meta, [head, _]}, source) do
    union([token(meta, "->", source), head |> of(source) |> parenthesised(source)])
  end

  defp own({:__block__, meta, [atom]}, source) when is_atom(atom) do
    {start, stop} = token(meta, atom, source)
    colon? = meta[:format] == :keyword or match?(":" <> _, Source.from(source, start))
    if colon?, do: {start, stop + 1}, else: {start, stop}
  end

  defp own({:__aliases__, meta, names}, source) do
    {_, stop} = token(meta[:last], List.last(names), source)
    {Source.offset(source, meta), stop}
  end

  defp own({:%{}, meta, _}, source) do
    {start, stop} = token(meta, "", source)
    if match?("%" <> _, Source.from(source, start)), do: {start, stop}, else: {start - 1, stop}
  end

  defp own({{:., _, [left, name]}, meta, _}, source) when is_tuple(left) and name != :{} do
    token(meta, name, source)
  end

  defp own({name, meta, args}, source) do
    cond do
      meta[:column] == nil ->
        nil

      meta[:token] ->
        token(meta, meta[:token], source)

      is_atom(name) and (is_atom(args) or (args == [] and name == :..)) ->
        token(meta, name, source)

      true ->
        token(meta, "", source)
    end
  end

  defp brackets(meta, source) do
    for {key, place} when key in [:closing, :end] <- meta do
      case Source.from(source, Source.offset(source, place)) do
        "end" <> _ -> token(place, "end", source)
        ">>" <> _ -> token(place, ">>", source)
        _ -> token(place, ")", source)
      end
    end
  end

  # Elixir 1.14 does not record the parentheses that group an operand.
  defp parenthesised(nil, _source), do: nil

  defp parenthesised({start, stop} = range, source) do
    with opening when opening != nil <- opening(source.ascii, start - 1),
         closing when closing != nil <- closing(Source.from(source, stop)) do
      parenthesised({opening, byte_size(source.ascii) - byte_size(closing)}, source)
    else
      nil -> range
    end
  end

  defp opening(_ascii, -1), do: nil

  defp opening(ascii, at) do
    case :binary.at(ascii, at) do
      ?( -> at
      blank when blank in [?\s, ?\t, ?\r, ?\n] -> opening(ascii, at - 1)
      _ -> nil
    end
  end

  defp closing(")" <> rest), do: rest
  defp closing(<<blank, rest::binary>>) when blank in [?\s, ?\t, ?\r, ?\n], do: closing(rest)
  defp closing(_text), do: nil

  defp delimited({form, meta, args} = node, source) do
    start = Source.offset(source, meta)
    opener = meta[:delimiter]
    {lead, _} = :binary.match(Source.from(source, start), opener)
    inside = last_interpolation(node, source) || start + lead + byte_size(opener)
    rest = after_closer(Source.from(source, inside), Map.get(@closers, opener, opener))
    sigil? = is_atom(form) and String.starts_with?(Atom.to_string(form), "sigil_")
    modifiers = if sigil?, do: length(List.last(args)), else: 0
    {start, byte_size(source.ascii) - byte_size(rest) + modifiers}
  end

  defp last_interpolation(node, source) do
    ends =
      for {{:., _, [Kernel, :to_string]}, meta, _} <- Macro.prewalker(node) do
        Source.offset(source, meta[:closing]) + 1
      end

    Enum.max(ends, fn -> nil end)
  end

  defp after_closer(text, <<_, _, _>> = heredoc) do
    [_, rest] = Regex.split(~r/\n[ \t]*#{heredoc}/, text, parts: 2)
    rest
  end

  defp after_closer(<<?\\, _, rest::binary>>, closer), do: after_closer(rest, closer)
  defp after_closer(<<char, rest::binary>>, <<char>>), do: rest
  defp after_closer(<<_, rest::binary>>, closer), do: after_closer(rest, closer)

  defp union(ranges) do
    Enum.reduce(ranges, nil, fn
      nil, range -> range
      range, nil -> range
      {a, b}, {c, d} -> {min(a, c), max(b, d)}
    end)
  end
end
