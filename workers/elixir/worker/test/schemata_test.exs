defmodule Kalku.SchemataTest do
  # The switch is global.
  use ExUnit.Case, async: false

  alias Kalku.Schemata.Expression
  alias Kalku.Switch

  setup do: Switch.install(1)

  # A function of `a` and `b` that gives the original, or the variant while key 1 is on.
  defp compile(original, variant) do
    variants = %{1 => Code.string_to_quoted!(variant)}
    {body, [1]} = Expression.body(Code.string_to_quoted!(original), variants, MapSet.new())
    {fun, _} = Code.eval_quoted({:fn, [], [{:->, [], [[{:a, [], nil}, {:b, [], nil}], body]}]})
    fun
  end

  defp counts(fun, a, b) do
    fun.(a, b)
    Switch.drain()[1]
  end

  test "the switch chooses between the original and the wekufe" do
    fun = compile("{a >= b, b}", "{a > b, b}")
    assert fun.(1, 1) == {true, 1}
    Switch.set(1)
    assert {fun.(1, 1), Switch.hits()} == {{false, 1}, 1}
  end

  test "a comparison is infected only where the results differ" do
    fun = compile("a >= b", "a > b")
    assert counts(fun, 2, 1) == {1, 1, 0}
    assert counts(fun, 1, 1.0) == {1, 0, 1}
  end

  test "a probe evaluates each operand once, in order" do
    compile("send(self(), a) < send(self(), b)", "send(self(), a) <= send(self(), b)").(1, 2)
    assert Process.info(self(), :messages) == {:messages, [1, 2]}
  end

  test "a connective with a harmless right side acts the same on equal sides" do
    fun = compile("a and b > 0", "a or b > 0")
    assert counts(fun, false, 0) == {1, 1, 0}
    assert counts(fun, false, 1) == {1, 0, 1}
  end

  test "nothing is known of a connective whose right side does something" do
    fun = compile("a and send(self(), b)", "a or send(self(), b)")
    assert counts(fun, true, true) == {1, 0, 0}
    assert counts(fun, false, false) == {1, 0, 0}
    refute_received false
  end

  test "a negated condition is always infected" do
    assert counts(compile("if a, do: b", "unless a, do: b"), true, 1) == {1, 0, 1}
    assert counts(compile("cond do a -> b end", "cond do !a -> b end"), true, 1) == {1, 0, 1}
  end
end
