defmodule Kalku.Sites.Units do
  @moduledoc "The bodies of function clauses, which matter only to the tests that enter them."

  alias Kalku.Sites.{Scope, Source, Span}

  @spec of(Source.t(), String.t()) :: [map]
  def of(source, file) do
    for {_, meta, [head, _]} = clause <- clauses(source.ast) do
      {_, start} = Span.of(head, source)
      {_, stop} = Span.of(clause, source)
      place = %{"kind" => "entry", "line" => meta[:line], "column" => meta[:column]}
      %{file: file, name: name(head), start: start, end: stop, data: place}
    end
  end

  @doc "The file's text without its function bodies. While that is the same, an edit needs no Mix."
  @spec outline(String.t()) :: binary
  def outline(path) do
    text = File.read!(path)

    for unit <- Enum.reverse(of(Source.parse(text, path), path)), reduce: text do
      text -> Source.patch(text, {0, byte_size(text)}, {unit.start, unit.end}, "")
    end
  end

  defp clauses({:__block__, _, statements}), do: Enum.flat_map(statements, &clauses/1)

  defp clauses({form, _, [_ | _] = args}) when form in [:defmodule, :defimpl],
    do: clauses(Scope.blocks(args)[:do])

  # What is unquoted runs in the compiler, whether or not the function is called.
  defp clauses({form, _, [_, _]} = clause) when form in [:def, :defp] do
    fragment? = &match?({name, _, _} when name in [:unquote, :unquote_splicing], &1)
    if Enum.any?(Macro.prewalker(clause), fragment?), do: [], else: [clause]
  end

  defp clauses(_other), do: []

  defp name({:when, _, [call, _]}), do: name(call)
  defp name({name, _, _}), do: name
end
