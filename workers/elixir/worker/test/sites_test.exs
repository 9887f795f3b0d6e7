defmodule Kalku.SitesTest do
  use ExUnit.Case, async: true

  alias Kalku.Sites.{Source, Span, Template, Units, Walk}

  defp edits(text, spells) do
    source = Source.parse(text, "a.ex")

    for {{_, range, replacement}, scope} <- Walk.file(source, spells),
        do: {Source.slice(source, range), replacement, scope}
  end

  defp changes(text, spells), do: for({old, new, _} <- edits(text, spells), do: {old, new})

  test "an expression's span is its whole text" do
    for text <- [
          ~S|"é #{a} \" b"|,
          ~S|~r/a\/b/iu|,
          "%{a: 1}",
          "%Shop.Cart{cart | a: 1}",
          "(a + b) * c",
          "fn x -> x end",
          "<<1, rest::binary>>",
          "Shop.Cart.total(1_000)",
          "if a do\n  b\nend"
        ] do
      source = Source.parse("ñ = #{text}\nnext", "a.ex")
      {:__block__, _, [{:=, _, [_, node]}, _]} = source.ast
      assert Source.slice(source, Span.of(node, source)) == text
    end
  end

  test "offsets count bytes, after accents and with CRLF line ends" do
    assert changes(~s|x = "añö"\r\n{?é, a >= b}\r\n|, ["compare"]) == [{">=", ">"}]
  end

  test "a dropped call keeps the grouping of its argument" do
    assert changes("def f(a, b), do: abs(a - b) * b", ["call"]) == [{"abs(a - b)", "(a - b)"}]
  end

  test "a clause is deleted only while another remains" do
    assert changes("case a do\n  b -> c\nend", ["arm"]) == []

    assert changes("case a do\n  b -> c\n  d -> e\nend", ["arm"]) == [
             {"b -> c", ""},
             {"d -> e", ""}
           ]
  end

  test "arithmetic changes operators on numbers, and no capture or pattern" do
    text = "def f(-1, a), do: {a + a, rem(a - a, a), a |> min(a), &g/1, a ++ a}"

    assert changes(text, ["arithmetic"]) ==
             [{"+", "-"}, {"rem(a - a, a)", "((a - a) * a)"}, {"-", "+"}, {"min", "max"}]
  end

  test "return empties only a result that has no other site" do
    text = """
    def a(x), do: g(x, x)
    def b(x), do: x > x
    def c(x) do
      g(x, 1)
      [x]
    end
    def d, do: nil
    def e, do: raise("no")
    def f(x \\\\ [])
    """

    assert changes(text, ["return"]) == [{"g(x, x)", "nil"}, {"[x]", "[]"}]
  end

  test "an inverted equality names its twin, and a site its whole declaration" do
    function = "@doc false\ndef f(a) when a == 1, do: a\ndef f(a), do: if(a != a, do: a < a)"
    found = edits("@x a\n#{function}\ndef g, do: a", ["negate"])

    slices = fn scope ->
      Enum.map([scope.same_as, scope.declaration], &Source.slice(scope.source, &1))
    end

    assert for({_, _, scope} <- found, do: slices.(scope)) == [["==", function], ["!=", function]]
  end

  test "noise rules name what they cover" do
    text = ~s|def f do\n  Logger.info("a")\n  raise "b"\n  Process.sleep(1)\n  "c"\nend|

    assert for({_, _, scope} <- edits(text, ["literal"]), do: scope.noise) == [
             :logging,
             :message,
             :concurrency,
             nil
           ]
  end

  test "a branch is unmeasured only if a question about the build rules it out" do
    unmeasured = fn text ->
      for {old, _, scope} <- edits(text, ["literal"]), scope.unmeasured, do: old
    end

    assert unmeasured.("if Code.ensure_loaded?(Enum), do: 1, else: 2") == ["2"]
    assert unmeasured.("unless Code.ensure_loaded?(Enum), do: 1, else: 2") == ["1"]
    assert unmeasured.("if Shop.open?(), do: 1, else: 2") == []
    assert unmeasured.("alias Shop.Absent\nif Code.ensure_loaded?(Absent), do: 1") == []
    assert unmeasured.("def f, do: if(Code.ensure_loaded?(Absent), do: 1)") == []
  end

  test "a unit is the body of a clause that unquotes nothing" do
    source =
      Source.parse("defmodule A do\n  def a(x), do: x\n  def b, do: unquote(1)\nend", "a.ex")

    assert [%{name: :a} = unit] = Units.of(source, "a.ex")
    assert Source.slice(source, {unit.start, unit.end}) == ", do: x"
  end

  test "a template's logic leaves out plain values and comments" do
    text = ~S|<%= @a %><%# 1 %><%% 2 %><%= if @b do %><% end %><p x={@c} y={%{d: 3}}>|

    logic = fn braces? ->
      for {first, last} <- Template.logic(text, braces?),
          do: binary_part(text, first, last - first)
    end

    assert logic.(false) == [" if @b do "]
    assert logic.(true) == [" if @b do ", "%{d: 3}"]
  end
end
