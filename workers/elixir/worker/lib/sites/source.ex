defmodule Kalku.Sites.Source do
  @moduledoc """
  A file parsed so that positions turn into byte offsets.

  The parser counts columns in graphemes, and Elixir 1.14 miscounts an escaped interpolation.
  So it is given an ASCII copy of the same length in bytes, with neither. Text shown to people
  is always sliced from the real file.
  """

  defstruct [:text, :ascii, :line_starts, :ast]

  @type t :: %__MODULE__{text: binary, ascii: binary, line_starts: tuple, ast: Macro.t()}
  @type range :: {non_neg_integer, non_neg_integer}

  @spec parse(binary, String.t()) :: t
  def parse(text, file) do
    ascii = Regex.replace(~r/\\#\{|\\\\|\??[\x80-\xFF]+/, text, &placeholder/1)
    breaks = for {offset, _} <- :binary.matches(text, "\n"), do: offset + 1

    options = [
      file: file,
      columns: true,
      token_metadata: true,
      literal_encoder: &{:ok, {:__block__, &2, [&1]}}
    ]

    ast = Code.string_to_quoted!(ascii, options ++ quiet())
    %__MODULE__{text: text, ascii: ascii, line_starts: List.to_tuple([0 | breaks]), ast: ast}
  end

  defp placeholder("\\\\"), do: "\\\\"
  defp placeholder("?" <> char), do: String.pad_trailing("?x", byte_size(char) + 1)
  defp placeholder(bytes), do: String.duplicate("x", byte_size(bytes))

  @doc "Parser options that keep its warnings out of the log, under their old and new name."
  @spec quiet() :: keyword
  def quiet do
    if Version.match?(System.version(), ">= 1.16.0"),
      do: [emit_warnings: false],
      else: [warnings: false]
  end

  @spec offset(t, keyword) :: non_neg_integer
  def offset(source, meta), do: elem(source.line_starts, meta[:line] - 1) + meta[:column] - 1

  @spec slice(t, range) :: binary
  def slice(source, {start, stop}), do: binary_part(source.text, start, stop - start)

  @doc "The ASCII copy of the text, from an offset on."
  @spec from(t, non_neg_integer) :: binary
  def from(%{ascii: ascii}, offset), do: binary_part(ascii, offset, byte_size(ascii) - offset)

  @doc "The text of a range after an edit inside it."
  @spec patch(binary, range, range, binary) :: binary
  def patch(text, {first, last}, {start, stop}, replacement) do
    binary_part(text, first, start - first) <> replacement <> binary_part(text, stop, last - stop)
  end
end
