defmodule Kalku.JSONTest do
  use ExUnit.Case, async: true

  alias Kalku.JSON

  defp encode(term), do: IO.iodata_to_binary(JSON.encode(term))

  test "decodes every kind of value, with any whitespace" do
    assert JSON.decode(
             ~s( {"a" : [1, -2, 0.5, 1e3, 2E-1 ] ,\r\n"b":{},\t"c":[true,false,null,[]]} )
           ) ===
             %{"a" => [1, -2, 0.5, 1000.0, 0.2], "b" => %{}, "c" => [true, false, nil, []]}
  end

  test "decodes escapes, and a surrogate pair as one character" do
    assert JSON.decode(~S("\"\\\/\b\f\n\r\t")) == "\"\\/\b\f\n\r\t"
    assert JSON.decode(~S("\u003c\u00F1\ud83d\ude00 é")) == "<ñ😀 é"
  end

  test "refuses text that is cut short or goes on" do
    for text <- ["", "[1", ~s({"a"}), ~s("open), "1 2", "nul"],
        do: assert(catch_error(JSON.decode(text)))
  end

  test "encodes a message on one line" do
    assert encode(%{type: :cast}) == ~s({"type":"cast"})
    assert encode([1, 0.5, nil, true, []]) == "[1,0.5,null,true,[]]"
    assert encode("a\n\"ñ\\") == ~S("a\u000A\u0022ñ\u005C")
  end

  test "replaces bytes that are not UTF-8" do
    assert JSON.decode(encode(<<?a, 0xFF, ?b>>)) == "a\uFFFDb"
  end
end
