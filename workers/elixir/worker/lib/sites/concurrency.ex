defmodule Kalku.Sites.Concurrency do
  @moduledoc "The edits of `await` and `supervise`."

  alias Kalku.Sites.{Scope, Source, Span, Spells}

  @strategies %{
    one_for_one: ":one_for_all",
    one_for_all: ":one_for_one",
    rest_for_one: ":one_for_one"
  }

  @unlinked %{
    "spawn_link" => "spawn",
    "Agent.start_link" => "start",
    "GenServer.start_link" => "start",
    "Task.start_link" => "start"
  }

  @spec at(Macro.t(), Scope.t()) :: [Spells.edit()]
  def at({{:__block__, _, [key]}, value}, %{mode: :body} = scope), do: option(key, value, scope)

  def at({:receive, _, args}, scope) when is_list(args) do
    case Scope.blocks(args)[:after] do
      [{:->, _, [[deadline], _]}] -> replace(:await, deadline, "0", scope)
      _ -> []
    end
  end

  def at({_, _, args} = node, %{mode: :body} = scope) when is_list(args) do
    call(Scope.call_name(node), Scope.arguments(node, scope), node, scope)
  end

  def at(_node, _scope), do: []

  defp option(:timeout, value, scope), do: replace(:await, value, ":infinity", scope)

  defp option(:restart, {:__block__, _, [:permanent]} = value, scope) do
    replace(:supervise, value, ":temporary", scope)
  end

  defp option(:strategy, {:__block__, _, [name]} = value, scope)
       when is_map_key(@strategies, name) do
    # A dynamic supervisor has one strategy, and refuses to start with another.
    if Source.slice(scope.source, scope.statement) =~ ~r/DynamicSupervisor[.,]/ and
         not match?(["Supervisor." <> _ | _], scope.calls),
       do: [],
       else: replace(:supervise, value, @strategies[name], scope)
  end

  defp option(_key, _value, _scope), do: []

  defp call(name, [_, timeout], _node, scope) when name in ~w(Task.await Task.await_many) do
    replace(:await, timeout, ":infinity", scope)
  end

  defp call("GenServer.call", [_, _], {_, meta, _}, scope) do
    [{:await, Span.token(meta, "call", scope.source), "cast"}]
  end

  defp call("GenServer.call", [_, _, _], {_, _, args} = node, scope) do
    kept = args |> Enum.drop(-1) |> Enum.map_join(", ", &text(&1, scope))
    replace(:await, node, "GenServer.cast(#{kept})", scope)
  end

  defp call("Process.link", [_], node, %{piped: false} = scope) do
    replace(:supervise, node, "true", scope)
  end

  defp call("Process.flag", [{:__block__, _, [:trap_exit]}, {_, _, [true]}], node, scope) do
    replace(:supervise, node, "false", scope)
  end

  defp call(name, _args, {_, meta, _}, scope) when is_map_key(@unlinked, name) do
    function = name |> String.split(".") |> List.last()
    [{:supervise, Span.token(meta, function, scope.source), @unlinked[name]}]
  end

  defp call(_name, _args, _node, _scope), do: []

  defp replace(spell, node, replacement, scope) do
    if text(node, scope) == replacement,
      do: [],
      else: [{spell, Span.of(node, scope.source), replacement}]
  end

  defp text(node, scope), do: Source.slice(scope.source, Span.of(node, scope.source))
end
