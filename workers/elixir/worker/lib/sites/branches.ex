defmodule Kalku.Sites.Branches do
  @moduledoc """
  Finds the branches that the compiler does not take here, such as `if Mix.env() == :prod` around
  some functions. Only a condition that asks about nothing but the build is evaluated.
  """

  alias Kalku.Sites.{Scope, Source, Span, Walk}

  @operators ~w(== != === !== < <= > >= and or not && || ! in __block__)a
  @questions ~w(Mix.env Mix.target Code.ensure_loaded? Version.match? Version.compare
                System.version System.otp_release :os.type String.to_integer
                Application.get_env Application.compile_env)

  @doc "Marks as unmeasured those of a node's edits that lie in a branch which is not taken."
  @spec mark([Walk.found()], Macro.t(), Scope.t()) :: [Walk.found()]
  def mark(found, {form, _, [subject, _] = args}, %{piped: false, quoted: false} = scope)
      when form in [:if, :unless, :case] do
    with true <- compile_time?(scope),
         {:ok, value} <- evaluate(subject, scope.source) do
      ranges =
        for node <- not_taken(form, value, Scope.blocks(args)), do: Span.of(node, scope.source)

      asked = Source.slice(scope.source, Span.of(subject, scope.source))
      why = %{reason: "not built here", detail: "`#{asked}` is #{inspect(value)} for `mix test`"}

      for {{_, {start, _}, _} = edit, inner} <- found do
        off? = Enum.any?(ranges, &match?({first, last} when first <= start and start < last, &1))
        {edit, if(off?, do: %{inner | unmeasured: why}, else: inner)}
      end
    else
      _ -> found
    end
  end

  def mark(found, _node, _scope), do: found

  defp compile_time?(%{function: function}),
    do: function == nil or String.starts_with?(function, "@")

  defp not_taken(:case, value, blocks) do
    clauses = List.wrap(blocks[:do])

    numbered =
      for {{:->, meta, [head, _]}, index} <- Enum.with_index(clauses),
          do: {:->, meta, [head, index]}

    case run({:case, [], [Macro.escape(value), [do: numbered]]}) do
      {:ok, taken} -> for {:->, _, [_, body]} <- List.delete_at(clauses, taken), do: body
      :error -> []
    end
  end

  defp not_taken(form, value, blocks),
    do: [blocks[if(!!value == (form == :if), do: :else, else: :do)]]

  defp evaluate(node, source) do
    node = Macro.postwalk(node, &attribute_value(&1, source))
    asks? = Enum.any?(Macro.prewalker(node), &(Scope.call_name(&1) in @questions))
    if asks? and closed?(node, source), do: run(node), else: :error
  end

  defp attribute_value({:@, _, [{name, _, context}]} = node, source) when is_atom(context) do
    case for {:@, _, [{^name, _, [value]}]} <- Macro.prewalker(source.ast), do: value do
      [value] -> value
      _ -> node
    end
  end

  defp attribute_value(node, _source), do: node

  # A module name that the file aliases would mean another module when evaluated here.
  defp closed?({:__aliases__, _, [first | _]}, source),
    do: is_atom(first) and not (source.text =~ ~r/^\s*alias\b.*\b#{first}\b/m)

  defp closed?({form, _, args} = node, source) when is_list(args),
    do: (form in @operators or Scope.call_name(node) in @questions) and closed?(args, source)

  defp closed?({left, right}, source), do: closed?([left, right], source)
  defp closed?(nodes, source) when is_list(nodes), do: Enum.all?(nodes, &closed?(&1, source))
  defp closed?(leaf, _source), do: not is_tuple(leaf)

  defp run(node) do
    plain =
      Macro.prewalk(node, fn
        {:__block__, _, [literal]} -> literal
        {:., meta, [application, :compile_env]} -> {:., meta, [application, :get_env]}
        other -> other
      end)

    {:ok, elem(Code.eval_quoted(plain), 0)}
  rescue
    _ -> :error
  end
end
