defmodule Kalku.Witness.Terms do
  @moduledoc "Makes terms comparable from run to run, and writes them as source."

  @handles [:"<PID>", :"<Reference>", :"<Port>", :"<Function>"]

  @doc "Replaces each process, reference, port and closure by an atom that names its type."
  @spec comparable(term) :: term
  def comparable(term) when is_pid(term), do: :"<PID>"
  def comparable(term) when is_reference(term), do: :"<Reference>"
  def comparable(term) when is_port(term), do: :"<Port>"

  def comparable(term) when is_function(term),
    do: if(Function.info(term, :type) == {:type, :external}, do: term, else: :"<Function>")

  def comparable([head | tail]), do: [comparable(head) | comparable(tail)]

  def comparable(term) when is_tuple(term),
    do: term |> Tuple.to_list() |> comparable() |> List.to_tuple()

  def comparable(term) when is_map(term), do: term |> Map.to_list() |> comparable() |> Map.new()
  def comparable(term), do: term

  @doc "Whether `comparable/1` has replaced nothing in a term."
  @spec plain?(term) :: boolean
  def plain?([head | tail]), do: plain?(head) and plain?(tail)
  def plain?(term) when is_tuple(term), do: plain?(Tuple.to_list(term))
  def plain?(term) when is_map(term), do: plain?(Map.to_list(term))
  def plain?(term), do: term not in @handles

  @spec source(term) :: String.t()
  def source(term) do
    options = [limit: :infinity, printable_limit: :infinity, charlists: :as_lists]
    text = inspect(term, options)
    # A struct that shows itself as #Name<...> is written as the map that it is.
    text =
      if text =~ ~r/#[A-Z][\w.]*</, do: inspect(term, [structs: false] ++ options), else: text

    String.replace(text, Enum.map(@handles, &inspect/1), &String.slice(&1, 2..-2//1))
  end

  @doc "Stands for a term that is too long to show."
  @spec type(term) :: String.t()
  def type(%module{}), do: inspect(module)
  def type(term) when is_map(term), do: "map"
  def type(term) when is_list(term), do: "list"
  def type(term) when is_tuple(term), do: "tuple"
  def type(term) when is_bitstring(term), do: "binary"
  def type(_term), do: "term"

  @doc """
  Goes down to the smallest parts in which two terms differ. Returns them, after the source that
  takes such a part from the expression `from`.
  """
  @spec narrow(String.t(), term, term) :: {String.t(), term, term}
  def narrow(from, a, b) when is_map(a) and is_map(b) do
    if Map.keys(a) == Map.keys(b) and type(a) == type(b) do
      key = Enum.find(Enum.sort(Map.keys(a)), &(Map.fetch!(a, &1) != Map.fetch!(b, &1)))
      field? = is_atom(key) and Macro.classify_atom(key) == :identifier
      part = if field?, do: "#{from}.#{key}", else: "#{from}[#{source(key)}]"
      narrow(part, Map.fetch!(a, key), Map.fetch!(b, key))
    else
      {from, a, b}
    end
  end

  def narrow(from, a, b) when tuple_size(a) == tuple_size(b) do
    i = Enum.find(0..(tuple_size(a) - 1), &(elem(a, &1) != elem(b, &1)))
    narrow("elem(#{from}, #{i})", elem(a, i), elem(b, i))
  end

  def narrow(from, a, b) when length(a) == length(b) do
    i = a |> Enum.zip(b) |> Enum.find_index(fn {x, y} -> x != y end)
    narrow("Enum.at(#{from}, #{i})", Enum.at(a, i), Enum.at(b, i))
  end

  def narrow(from, a, b) when length(a) != length(b),
    do: {"length(#{from})", length(a), length(b)}

  def narrow(from, a, b), do: {from, a, b}
end
