defmodule Kalku.Schemata do
  @moduledoc """
  Rewrites a file as mutant schemata: one compile holds all its wekufe, each behind `Kalku.Switch`.

  A site that can have no switch is left out of the keys returned, and is cast by recompiling.
  """

  alias Kalku.Sites.Source
  alias Kalku.Schemata.{Attribute, Clause, Diff}

  @doc """
  `macros` names the calls that may inspect their arguments. With `external_macros?`, the file
  expands a library's or the project's macros, which may read its attributes.
  """
  @spec file(String.t(), [map], MapSet.t(atom), boolean) :: {Macro.t(), [pos_integer]}
  def file(path, sites, macros, external_macros?) do
    text = File.read!(path)
    ast = Code.string_to_quoted!(text, [file: path, columns: true] ++ Source.quiet())
    functions = definitions(ast, [:def, :defp])
    own_macros = definitions(ast, [:defmacro, :defmacrop])
    macros = Enum.into(own_macros, macros, &name/1)
    helpers = helpers(own_macros, functions, MapSet.new())
    by_place = Map.new(functions, &{place(&1), &1})

    {entries, sites} = Enum.split_with(sites, &(&1["data"]["kind"] == "entry"))
    entries = Map.new(entries, &{{&1["data"]["line"], &1["data"]["column"]}, &1["key"]})
    entries = Map.take(entries, Map.keys(by_place))

    variants =
      for %{"key" => key, "data" => %{"kind" => kind} = region} = site <- sites,
          kind == "function" or not external_macros?,
          {function, variant} <- variants(region, patched(site, text), text, ast, by_place),
          do: {function, key, variant}

    by_function = Enum.group_by(variants, &place(elem(&1, 0)), &{elem(&1, 1), elem(&1, 2)})

    {rewritten, missed} =
      Macro.prewalk(ast, [], fn node, missed ->
        {rewritten, missed} =
          case by_function[place(node)] do
            nil -> {node, missed}
            found -> function(node, Map.new(found), name(node) in helpers, macros, missed)
          end

        {Clause.entered(rewritten, entries[place(node)]), missed}
      end)

    keys = for {_, key, _} <- variants, key not in missed, uniq: true, do: key
    {Macro.prewalk(rewritten, &without_column/1), keys ++ Map.values(entries)}
  end

  # Elixir 1.14 compiles without columns, and `quote` would hand these on to the project.
  defp without_column(node), do: Macro.update_meta(node, &Keyword.delete(&1, :column))

  # Functions that a local macro calls get no switch: the compiler interprets them, without the
  # parse transform of `Kalku.Schemata.Heads`.
  defp function(node, variants, helper?, macros, missed) do
    node = without_column(node)

    {rewritten, placed} =
      if helper?, do: {node, []}, else: Clause.function(node, variants, macros)

    {rewritten, (Map.keys(variants) -- placed) ++ missed}
  end

  defp variants(%{"kind" => "attribute"}, patched, _text, ast, by_place) do
    Attribute.variants(patched, ast, Map.values(by_place))
  end

  defp variants(region, patched, text, _ast, by_place) do
    function = by_place[{region["line"], region["column"]}]
    original = parse(binary_part(text, region["start"], region["end"] - region["start"]), region)

    case Diff.same?(function, original) and patched do
      {:__block__, _, []} -> [{function, :deleted}]
      {form, _, [_ | _]} when form in [:def, :defp] -> [{function, patched}]
      _ -> []
    end
  end

  defp patched(%{"data" => region} = site, text) do
    text
    |> Source.patch(
      {region["start"], region["end"]},
      {site["start"], site["end"]},
      site["replacement"]
    )
    |> parse(region)
  end

  # Without columns, a definition inside a variant is never mistaken for the original.
  defp parse(text, region) do
    with {:ok, ast} <- Code.string_to_quoted(text, [line: region["line"]] ++ Source.quiet()),
         do: ast
  end

  defp definitions(ast, forms) do
    for {form, _, [{_, _, _} | _]} = node <- Macro.prewalker(ast), form in forms, do: node
  end

  defp place({form, meta, [_ | _]}) when form in [:def, :defp], do: {meta[:line], meta[:column]}
  defp place(_node), do: nil

  defp name({_, _, [{:when, _, [{name, _, _}, _]} | _]}), do: name
  defp name({_, _, [{name, _, _} | _]}), do: name

  defp helpers([], _functions, names), do: names

  defp helpers(callers, functions, names) do
    called = callers |> evaluated(false) |> MapSet.new() |> MapSet.difference(names)
    helpers(Enum.filter(functions, &(name(&1) in called)), functions, MapSet.union(names, called))
  end

  # The names that code calls when it runs, as opposed to those it quotes.
  defp evaluated({:quote, _, [_ | _] = args}, false) do
    {blocks, options} =
      args |> Enum.flat_map(&List.wrap/1) |> Enum.split_with(&match?({:do, _}, &1))

    evaluated(blocks, true) ++ evaluated(options, false)
  end

  defp evaluated({form, _, [value]}, true) when form in [:unquote, :unquote_splicing] do
    evaluated(value, false)
  end

  defp evaluated({:/, _, [{name, _, _}, arity]}, false) when is_atom(name) and is_integer(arity),
    do: [name]

  defp evaluated({name, _, args}, false) when is_atom(name) and is_list(args),
    do: [name | evaluated(args, false)]

  defp evaluated({form, _, args}, quoted?), do: evaluated([form, args], quoted?)
  defp evaluated({left, right}, quoted?), do: evaluated([left, right], quoted?)

  defp evaluated(nodes, quoted?) when is_list(nodes),
    do: Enum.flat_map(nodes, &evaluated(&1, quoted?))

  defp evaluated(_leaf, _quoted?), do: []
end
