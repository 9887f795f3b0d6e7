defmodule Kalku.Schemata.Attribute do
  @moduledoc """
  A changed module attribute is a change to every function that reads it, provided that it is a
  plain value, is set once, and nothing but those functions can see it.
  """

  @doc "The function clauses that read an attribute, each with its new value in place, or `[]`."
  @spec variants(Macro.t(), Macro.t(), [Macro.t()]) :: [{Macro.t(), Macro.t()}]
  def variants({:@, _, [{name, _, [value]}]}, file, functions) do
    value = Macro.postwalk(value, &fold/1)
    readers = Enum.filter(functions, &(reads(&1, name) > 0))
    settings = count(file, &match?({:@, _, [{^name, _, [_]}]}, &1))

    if plain?(value) and settings == 1 and not Enum.any?(readers, &metaprogram?/1) and
         reads(readers, name) == reads(file, name) and not reflects?(file) do
      for reader <- readers do
        {reader, Macro.postwalk(reader, &if(read?(&1, name), do: value, else: &1))}
      end
    else
      []
    end
  end

  def variants(_other, _file, _functions), do: []

  defp fold({:-, _, [number]}) when is_number(number), do: -number

  defp fold({operator, _, [a, b]})
       when operator in [:+, :-, :*] and is_number(a) and is_number(b) do
    apply(Kernel, operator, [a, b])
  end

  defp fold(node), do: node

  # In a pattern, a struct's literal would match more than its value does.
  defp plain?(value),
    do: Macro.quoted_literal?(value) and count(value, &match?({:%, _, _}, &1)) == 0

  defp metaprogram?(function) do
    count(function, &match?({form, _, _} when form in [:quote, :unquote, :defmodule], &1)) > 0
  end

  defp reflects?(file), do: count(file, &match?({:__aliases__, _, [:Module]}, &1)) > 0

  defp reads(ast, name), do: count(ast, &read?(&1, name))
  defp read?(node, name), do: match?({:@, _, [{^name, _, context}]} when is_atom(context), node)
  defp count(ast, test), do: ast |> Macro.prewalker() |> Enum.count(test)
end
