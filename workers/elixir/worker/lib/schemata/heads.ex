defmodule Kalku.Schemata.Heads do
  @moduledoc """
  Lets the guards of a function's clauses see which wekufe is on.

  Nothing can run ahead of a head in Elixir, so this parse transform turns such a function into
  one clause that reads the key and then matches. Its name, arity and errors stay the same.
  """

  @marker :"$kalku"
  @option {:parse_transform, __MODULE__}

  @doc "Stands for the key in a head's guard."
  @spec marker() :: atom
  def marker, do: @marker

  @doc "Called from the body of a module that has a marker."
  @spec enable(module) :: :ok
  def enable(module) do
    if @option not in List.flatten(Module.get_attribute(module, :compile)) do
      Module.put_attribute(module, :compile, @option)
    end

    :ok
  end

  @doc "Splits the keys that guards compare with into changed heads and deleted clauses."
  @spec keys([{atom, pos_integer}]) :: {[pos_integer], [pos_integer]}
  def keys(tests) do
    reached = for {:"=:=", key} <- tests, uniq: true, do: key
    {reached, for({:"=/=", key} <- tests, key not in reached, uniq: true, do: key)}
  end

  @spec parse_transform([tuple], list) :: [tuple]
  def parse_transform(forms, _options), do: Enum.map(forms, &function/1)

  defp function({:function, at, name, arity, clauses} = form) do
    case Enum.map_reduce(clauses, [], &clause/2) do
      {_, []} ->
        form

      {clauses, tests} ->
        args = for index <- 1..arity//1, do: {:var, at, :"Kalku#{index}"}

        asked =
          tests
          |> keys()
          |> Tuple.to_list()
          |> Enum.map(&list(for(key <- &1, do: {:integer, at, key}), at))

        read = {:match, at, {:var, at, :KalkuKey}, call(Kalku.Switch, :current, asked, at)}
        refuse = call(:erlang, :error, [{:atom, at, :function_clause}, list(args, at)], at)

        match =
          {:case, at, {:tuple, at, args},
           clauses ++ [{:clause, at, [{:var, at, :_}], [], [refuse]}]}

        {:function, at, name, arity, [{:clause, at, args, [], [read, match]}]}
    end
  end

  defp function(form), do: form

  defp clause({:clause, at, patterns, guards, body}, tests) do
    {guards, tests} = unmark(guards, tests)
    {{:clause, at, [{:tuple, at, patterns}], guards, body}, tests}
  end

  defp unmark({:op, at, operator, {:atom, _, @marker}, {:integer, _, key} = right}, tests) do
    {{:op, at, operator, {:var, at, :KalkuKey}, right}, [{operator, key} | tests]}
  end

  defp unmark({:op, at, :andalso, left, right}, tests) do
    {[left, right], tests} = unmark([left, right], tests)
    {{:op, at, :andalso, left, right}, tests}
  end

  defp unmark(forms, tests) when is_list(forms), do: Enum.map_reduce(forms, tests, &unmark/2)
  defp unmark(form, tests), do: {form, tests}

  defp call(module, name, args, at) do
    {:call, at, {:remote, at, {:atom, at, module}, {:atom, at, name}}, args}
  end

  defp list(items, at), do: List.foldr(items, {nil, at}, &{:cons, at, &1, &2})
end
