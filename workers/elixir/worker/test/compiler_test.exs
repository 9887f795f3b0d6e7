defmodule Kalku.CompilerTest do
  use ExUnit.Case
  alias Kalku.Compiler

  test "a receive that waits for a new reference compiles without the optimisers" do
    source = """
    defmodule Kalku.CompilerTest.Asks do
      import ExUnit.Assertions

      def ask(server) do
        ref = make_ref()
        send(server, {:ask, {self(), ref}})
        assert_receive {:answer, {^server, ^ref}, :no}
      end
    end
    """

    assert {:ok, [_]} = Compiler.unoptimised(fn -> Compiler.compile("asks.ex", source) end)
  end
end
