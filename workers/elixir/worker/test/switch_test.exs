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
end
