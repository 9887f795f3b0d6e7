defmodule Kalku.Run.Formatter do
  @moduledoc "Hands ExUnit's results to the watchdog."

  use GenServer

  alias Kalku.{Failure, Watchdog}

  @impl true
  def init(_options), do: {:ok, nil}

  @impl true
  def handle_cast({:test_finished, test}, nil) do
    Watchdog.note({:result, test.name, outcome(test.state)})
    {:noreply, nil}
  end

  def handle_cast({:module_finished, %{state: {:failed, _} = state}}, nil) do
    Watchdog.note({:module_result, outcome(state)})
    {:noreply, nil}
  end

  def handle_cast(_event, nil), do: {:noreply, nil}

  defp outcome(nil), do: :passed
  defp outcome({:invalid, module}), do: outcome(module.state)

  defp outcome({:failed, [{_, %ExUnit.TimeoutError{timeout: ms}, _} | _]}),
    do: {:timed_out, "It ran past ExUnit's own timeout of #{ms} ms."}

  defp outcome({:failed, [{kind, reason, stack} | _]}),
    do: {:failed, Failure.describe(kind, reason, stack)}

  defp outcome({_skipped_or_excluded, _why}), do: :skipped
end
