defmodule Kalku.Wire do
  @moduledoc """
  The connection to kalku. The launcher moves it to descriptors 3 and 4, so that the
  standard input and output which tests see are not it.
  """

  alias Kalku.JSON

  @doc "Delivers each request to the caller as `{:request, map}`, and halts when the input ends."
  @spec open() :: :ok
  def open do
    server = self()

    spawn_link(fn ->
      Process.flag(:priority, :high)
      port = Port.open({:fd, 3, 4}, [:binary, :eof, line: 65_536])
      Process.register(port, __MODULE__)
      read(port, server, [])
    end)

    :ok
  end

  @spec write(atom | String.t(), Enumerable.t()) :: :ok
  def write(type, fields \\ []) do
    Port.command(__MODULE__, [JSON.encode(Enum.into(fields, %{type: type})), ?\n])
    :ok
  end

  defp read(port, server, pending) do
    receive do
      {^port, {:data, {:noeol, part}}} ->
        read(port, server, [pending, part])

      {^port, {:data, {:eol, part}}} ->
        case JSON.decode(IO.iodata_to_binary([pending, part])) do
          %{"type" => "shutdown"} -> halt()
          request -> send(server, {:request, request})
        end

        read(port, server, [])

      {^port, :eof} ->
        halt()
    end
  end

  defp halt, do: :erlang.halt(0, flush: false)
end
