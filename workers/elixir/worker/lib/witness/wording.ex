defmodule Kalku.Witness.Wording do
  @moduledoc "Puts a call with two outcomes into words, and into a test."

  alias Kalku.{Project, State}
  alias Kalku.Witness.{Recorder, Terms}

  @max_shown 80
  @max_test_bytes 3_000
  @max_candidates 40

  @doc "Prefers a call that a test can make, then one that a test made itself, and then the shortest."
  @spec best(State.t(), map, [{Recorder.call(), Recorder.call()}], String.t()) :: map
  def best(state, site, pairs, from) do
    replies =
      for {original, changed} <-
            pairs |> Enum.sort_by(&:erlang.external_size/1) |> Enum.take(@max_candidates),
          {without, with_wekufe} = outcomes(original.outcome, changed.outcome),
          without != with_wekufe do
        call = call(original.key, &short/1)

        found = %{
          call: call,
          original: without,
          changed: with_wekufe,
          from: from,
          test: original.test
        }

        offered = offer(state, site, original, changed)

        {{offered == nil, not original.outer?, byte_size(call <> without)},
         %{found: found, offered: offered}}
      end

    replies |> Enum.min_by(&elem(&1, 0), fn -> {nil, %{}} end) |> elem(1)
  end

  defp call({module, name, args}, write),
    do:
      "#{inspect(module)}.#{Macro.inspect_atom(:remote_call, name)}(#{Enum.map_join(args, ", ", write)})"

  defp short(term), do: if(short?(term), do: Terms.source(term), else: "<#{Terms.type(term)}>")
  defp short?(term), do: byte_size(Terms.source(term)) <= @max_shown

  defp outcomes({same, asked}, {ending, other}) when same == ending do
    at = Enum.count(Enum.take_while(Enum.zip(asked, other), fn {a, b} -> a == b end))
    {mock_call(asked, at), mock_call(other, at)}
  end

  defp outcomes({{:returns, a}, _}, {{:returns, b}, _}) do
    if short?(a) and short?(b) do
      {short(a), short(b)}
    else
      {part, x, y} = Terms.narrow("result", a, b)
      {x, y} = cut(Terms.source(x), Terms.source(y))
      {"<#{Terms.type(a)}, where #{part} is #{x}>", "<#{Terms.type(b)}, where #{part} is #{y}>"}
    end
  end

  defp outcomes({a, _}, {b, _}), do: {ending(a), ending(b)}

  defp mock_call(asked, at) do
    cond do
      at < length(asked) -> "calls #{call(Enum.at(asked, at), &short/1)}"
      at > 0 -> "calls no mock after #{call(List.last(asked), &short/1)}"
      true -> "calls no mock"
    end
  end

  defp ending({:returns, value}), do: short(value)
  defp ending({:throw, value}), do: "throws #{short(value)}"
  defp ending({:exit, reason}), do: "raises an exit with #{short(reason)}"

  defp ending({:error, %module{message: text}}) when is_binary(text),
    do: "raises #{inspect(module)}: #{String.slice(text, 0, @max_shown)}"

  defp ending({:error, reason}), do: "raises #{inspect(exception(reason))}"

  defp exception(reason), do: Exception.normalize(:error, reason).__struct__

  # Keeps, of two long texts, the part where they first differ.
  defp cut(a, b) when byte_size(a) <= @max_shown and byte_size(b) <= @max_shown, do: {a, b}

  defp cut(a, b) do
    same = String.length(binary_part(a, 0, :binary.longest_common_prefix([a, b])))
    from = max(same - div(@max_shown, 2), 0)

    window =
      &"#{if from > 0, do: "…"}#{String.slice(&1, from, @max_shown)}#{if String.length(&1) > from + @max_shown, do: "…"}"

    {window.(a), window.(b)}
  end

  defp offer(state, site, %{key: {module, name, args} = key, outcome: {ending, asked}}, %{
         outcome: {other, _}
       }) do
    with true <-
           asked == [] and Terms.plain?(args) and function_exported?(module, name, length(args)),
         check when byte_size(check) <= @max_test_bytes <-
           check(call(key, &Terms.source/1), ending, other),
         [folder | _] <-
           Project.app_of(state.project, Path.join(state.project.tree, site["file"])).test_paths do
      mark =
        site
        |> Map.take(~w(file start end replacement))
        |> :erlang.phash2()
        |> Integer.to_string(16)

      title = "#{name}/#{length(args)} gives what it gave before"

      file =
        Path.join(
          folder,
          "#{Path.basename(site["file"], ".ex")}_#{String.downcase(mark)}_test.exs"
        )

      test_module = "#{inspect(module)}.Pinned#{mark}Test"

      text = """
      defmodule #{test_module} do
        use ExUnit.Case

        # This pins today's behaviour. Check that it is the intended one.
        test #{inspect(title)} do
          #{check}
        end
      end
      """

      %{
        file: Path.relative_to(file, state.project.tree),
        name: "#{test_module}: test #{title}",
        text: IO.iodata_to_binary([Code.format_string!(text), ?\n])
      }
    else
      _ -> nil
    end
  rescue
    # A struct's own way of showing itself need not be source.
    _ in [SyntaxError, TokenMissingError] -> nil
  end

  defp check(call, {:returns, value}, other) do
    {part, value, _} =
      case other do
        {:returns, changed} ->
          if short?(value) and Terms.plain?(value),
            do: {call, value, nil},
            else: Terms.narrow(call, value, changed)

        _raises ->
          {call, value, nil}
      end

    if Terms.plain?(value), do: "assert #{part} == #{Terms.source(value)}"
  end

  defp check(call, {:error, %module{message: text}}, {:error, %module{}}) when is_binary(text),
    do: "assert_raise #{inspect(module)}, #{Terms.source(text)}, fn -> #{call} end"

  defp check(call, {:error, reason}, _other),
    do: "assert_raise #{inspect(exception(reason))}, fn -> #{call} end"

  defp check(_call, _throws_or_exits, _other), do: nil
end
