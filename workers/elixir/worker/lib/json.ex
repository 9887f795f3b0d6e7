defmodule Kalku.JSON do
  @moduledoc "JSON for the wire. OTP has none before 27, and the worker may not add dependencies."

  @spec encode(term) :: iodata
  def encode(nil), do: "null"
  def encode(value) when is_boolean(value) or is_number(value), do: to_string(value)
  def encode(value) when is_atom(value), do: encode(Atom.to_string(value))
  def encode(value) when is_binary(value), do: [?", escape(value, ""), ?"]
  def encode(value) when is_list(value), do: [?[, Enum.map_intersperse(value, ?,, &encode/1), ?]]

  def encode(value) when is_map(value) do
    [?{, Enum.map_intersperse(value, ?,, fn {k, v} -> [encode(k), ?:, encode(v)] end), ?}]
  end

  defp escape(<<char, rest::binary>>, done) when char < 0x20 or char in [?", ?\\] do
    escape(rest, done <> "\\u00" <> Base.encode16(<<char>>))
  end

  defp escape(<<char::utf8, rest::binary>>, done), do: escape(rest, <<done::binary, char::utf8>>)
  defp escape(<<_invalid, rest::binary>>, done), do: escape(rest, done <> "\uFFFD")
  defp escape(<<>>, done), do: done

  @spec decode(binary) :: term
  def decode(text) do
    {value, rest} = value(skip(text))
    "" = skip(rest)
    value
  end

  defp value("null" <> rest), do: {nil, rest}
  defp value("true" <> rest), do: {true, rest}
  defp value("false" <> rest), do: {false, rest}
  defp value("\"" <> rest), do: string(rest, "")
  defp value("[" <> rest), do: sequence(skip(rest), ?], &value/1, [])

  defp value("{" <> rest) do
    {pairs, rest} = sequence(skip(rest), ?}, &pair/1, [])
    {Map.new(pairs), rest}
  end

  defp value(text) do
    case Integer.parse(text) do
      {_, <<next, _::binary>>} when next in [?., ?e, ?E] -> Float.parse(text)
      {integer, rest} -> {integer, rest}
    end
  end

  defp pair("\"" <> text) do
    {key, rest} = string(text, "")
    ":" <> rest = skip(rest)
    {value, rest} = value(skip(rest))
    {{key, value}, rest}
  end

  defp sequence(<<close, rest::binary>>, close, _read, items), do: {Enum.reverse(items), rest}

  defp sequence(text, close, read, items) do
    {item, rest} = read.(text)

    case skip(rest) do
      "," <> rest -> sequence(skip(rest), close, read, [item | items])
      <<^close, _::binary>> = rest -> sequence(rest, close, read, [item | items])
    end
  end

  @escapes %{?b => ?\b, ?f => ?\f, ?n => ?\n, ?r => ?\r, ?t => ?\t}

  defp string("\"" <> rest, done), do: {done, rest}
  defp string("\\u" <> _ = text, done), do: utf16(text, "", done)

  defp string(<<?\\, char, rest::binary>>, done) do
    string(rest, <<done::binary, Map.get(@escapes, char, char)>>)
  end

  defp string(<<byte, rest::binary>>, done), do: string(rest, <<done::binary, byte>>)

  defp utf16(<<"\\u", hex::binary-size(4), rest::binary>>, units, done) do
    utf16(rest, units <> Base.decode16!(hex, case: :mixed), done)
  end

  defp utf16(rest, units, done) do
    string(rest, done <> :unicode.characters_to_binary(units, :utf16))
  end

  defp skip(<<blank, rest::binary>>) when blank in [?\s, ?\t, ?\r, ?\n], do: skip(rest)
  defp skip(text), do: text
end
