defmodule Kalku.SwitchTest do
  use ExUnit.Case
  alias Kalku.Switch

  test "a node without the switches runs the code unchanged" do
    :persistent_term.erase(Switch)
    assert Switch.reach([1]) == :ok
    assert Switch.current([1], [2]) == 0
    assert Switch.flip(true, 1)
    assert Switch.compared(false, true, 1) == false
  end

  test "a connected node follows the worker's switch, and keeps it when cut off" do
    {:ok, socket} = :gen_tcp.listen(0, ip: {127, 0, 0, 1})
    {:ok, port} = :inet.port(socket)
    :gen_tcp.close(socket)
    {worker, worker_node} = peer(:worker, port, "-kernel inet_dist_use_interface {127,0,0,1}")
    {other, _} = peer(:other, port, "-dist_listen false")
    :peer.call(worker, Switch, :install, [2])
    assert :peer.call(other, Node, :connect, [worker_node])

    assert :peer.call(other, Switch, :reach, [[2]]) == :ok
    assert :peer.call(worker, Switch, :drain, []) == %{2 => {1, 0, 0}}
    :peer.call(worker, Switch, :set, [1])
    refute :peer.call(other, Switch, :flip, [true, 1])
    assert :peer.call(worker, Switch, :hits, []) == 1

    assert :peer.call(other, Node, :disconnect, [worker_node])
    assert :peer.call(other, Switch, :current, [[1], []]) == 1
    assert :peer.call(other, Node, :list, [:connected]) == []
  end

  defp peer(name, port, options) do
    common = "-start_epmd false -erl_epmd_port #{port} -setcookie test "
    words = Enum.map(String.split(common <> options), &String.to_charlist/1)
    args = words ++ [~c"-pa" | :code.get_path()]

    node = %{
      name: name,
      host: ~c"127.0.0.1",
      longnames: true,
      connection: :standard_io,
      args: args
    }

    {:ok, peer, node} = :peer.start_link(node)
    {peer, node}
  end
end
