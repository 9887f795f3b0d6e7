defmodule Kalku.Switch.Remote do
  @moduledoc """
  The switches of a node that the tests started. It asks the worker's node, since a cluster in
  which only some nodes have the wekufe can fail where the patched program would not.

  It never opens a connection: a test may have split the cluster on purpose.
  """

  @spec current([pos_integer], [pos_integer]) :: non_neg_integer
  def current(reached, arms) do
    last = :persistent_term.get({__MODULE__, :key}, 0)
    key = ask(:current, [reached, arms]) || last
    if key != last, do: :persistent_term.put({__MODULE__, :key}, key)
    key
  end

  @spec reach([pos_integer]) :: :ok
  def reach(keys), do: ask(:reach, [keys]) || :ok

  defp ask(function, arguments) do
    if worker = worker(Node.list(:connected)),
      do: :erpc.call(worker, Kalku.Switch, function, arguments)
  catch
    :error, {:erpc, :noconnection} -> nil
  end

  defp worker(connected) do
    case :persistent_term.get({__MODULE__, :worker}, nil) do
      nil ->
        found = Enum.find(connected, &:erpc.call(&1, :persistent_term, :get, [Kalku.Switch, nil]))
        if found, do: :persistent_term.put({__MODULE__, :worker}, found)
        found

      known ->
        if known in connected, do: known
    end
  end
end
