defmodule Kalku.Sites.Noise do
  @moduledoc "The rules for sites that nobody would write a test for."

  alias Kalku.Sites.{Scope, Spells}

  @levels ~w(debug info notice warn warning error critical alert emergency log bare_log metadata)
  @logging ~w(IO.inspect IO.warn dbg :error_logger.error_msg :error_logger.warning_msg
              :error_logger.info_msg) ++
             for(logger <- ~w(Logger :logger), level <- @levels, do: "#{logger}.#{level}")
  @release ~w(File.close Port.close StringIO.close :file.close :gen_tcp.close :gen_udp.close
              :ssl.close :dets.close Process.demonitor)
  @concurrency ~w(Process.link Process.unlink Process.sleep :timer.sleep)
  @raising ~w(raise reraise Mix.raise)

  # Calls that wait, and their arity when the last argument says for how long.
  @waits %{
    "Task.await" => 2,
    "Task.await_many" => 2,
    "Task.yield" => 2,
    "Task.shutdown" => 2,
    "GenServer.call" => 3
  }

  @doc "The rule that covers a node with all that is inside it."
  @spec around(Macro.t()) :: atom
  def around({:|>, _, [_, stage]}) do
    # IO.inspect hands its argument on, so what is piped into it is no log message.
    name = Scope.call_name(stage)
    if name in @logging and name not in ~w(IO.inspect dbg), do: :logging
  end

  def around({{:__block__, _, [key]}, value}) when key in [:message, :reason] do
    if message?(value), do: :message
  end

  def around({{:__block__, _, [:doc]}, value}), do: if(message?(value), do: :documentation)

  def around({{:__block__, _, [key]}, _}) when key in [:timeout, :shutdown, :hibernate_after] do
    :concurrency
  end

  def around({{:__block__, _, [key]}, _}) when key in [:read_concurrency, :write_concurrency] do
    :capacity
  end

  def around({:\\, _, [{:timeout, _, _}, _default]}), do: :concurrency
  def around({_, _, [{:__block__, _, [:trap_exit]}, _]}), do: :concurrency
  def around(node), do: of_call(node)

  @doc "The rule that covers leaving a call out."
  @spec of_call(Macro.t()) :: atom
  def of_call({:|>, _, [_, stage]}), do: of_call(stage)

  def of_call(node) do
    name = Scope.call_name(node)

    cond do
      name in @logging -> :logging
      name in @release -> :release
      name in @concurrency -> :concurrency
      true -> nil
    end
  end

  @doc "The rule that covers loosening a guard that only says which types a function takes."
  @spec of_guard(Macro.t(), Scope.t()) :: atom
  def of_guard({joint, _, _} = test, %{mode: :guard}) when joint in [:and, :when] do
    if types_only?(test), do: :"type-guard"
  end

  def of_guard(_node, _scope), do: nil

  @doc "The rule that covers one argument of a call, or the right side of a pair."
  @spec of_part(Macro.t(), Macro.t(), Scope.t()) :: atom
  def of_part({{:__block__, _, [:error]}, _}, part, %{mode: :body}) do
    if message?(part), do: :message
  end

  def of_part({_, _, args} = node, part, scope) when is_list(args) do
    name = Scope.call_name(node)

    cond do
      name in @raising and not is_list(part) ->
        :message

      @waits[name] == length(Scope.arguments(node, scope)) and part == List.last(args) ->
        :concurrency

      true ->
        nil
    end
  end

  def of_part(_node, _part, _scope), do: nil

  defp types_only?({joint, _, tests}) when joint in [:and, :or, :when],
    do: Enum.all?(tests, &types_only?/1)

  defp types_only?({:is_map_key, _, _}), do: false
  defp types_only?(test), do: String.starts_with?(Scope.call_name(test) || "", "is_")

  defp message?({:<>, _, parts}), do: Enum.any?(parts, &message?/1)
  defp message?(node), do: Spells.text?(node)
end
