defmodule Kalku.Project.TestCommand do
  @moduledoc """
  What `mix test` means in this project. Of its `test` alias, the steps ahead of the tests set
  them up; those after them are other checks, and decide nothing.
  """

  alias Kalku.Failure

  defstruct [:steps, :start?, :include, :exclude, :args]

  @typedoc "`args` are the options of `mix test` that give `start?`, `include` and `exclude`."
  @type t :: %__MODULE__{
          steps: [String.t() | fun],
          start?: boolean,
          include: list,
          exclude: list,
          args: [String.t()]
        }

  @switches [include: :keep, exclude: :keep, only: :keep, start: :boolean]

  @spec read([String.t()]) :: t
  def read(test_args) do
    all = List.wrap(Mix.Project.config()[:aliases][:test])

    {steps, alias_args} =
      case Enum.split_while(all, &(not match?(["test" | _], words(&1)))) do
        {steps, [test | _]} -> {steps, tl(words(test))}
        {_opaque, []} -> {[], []}
      end

    {from_alias, _, _} = OptionParser.parse(alias_args, strict: @switches)
    options = from_alias ++ settings(test_args)
    filters = &ExUnit.Filters.parse(Keyword.get_values(options, &1))

    %__MODULE__{
      steps: steps,
      args: OptionParser.to_argv(options),
      start?: Keyword.get(options, :start, true),
      include: filters.(:include) ++ filters.(:only),
      exclude: filters.(:exclude) ++ if(options[:only], do: [:test], else: [])
    }
  end

  @doc "Runs the steps ahead of the tests. Each worker does, since they may create its own database."
  @spec run_steps(t) :: :ok
  def run_steps(command), do: Enum.each(command.steps, &step/1)

  defp step(step) do
    if is_function(step), do: step.([]), else: Mix.Task.run(hd(words(step)), tl(words(step)))
  catch
    kind, reason ->
      raise Failure,
            "the step #{inspect(step)} of the test alias failed; make `mix test` pass first\n" <>
              Failure.describe(kind, reason, __STACKTRACE__)
  end

  defp words(step), do: if(is_binary(step), do: OptionParser.split(step), else: [])

  defp settings(args) do
    case OptionParser.parse(args, strict: @switches) do
      {options, [], []} ->
        options

      {_, others, invalid} ->
        refused = Enum.map(invalid, &elem(&1, 0)) ++ others

        raise Failure,
              "elixir.test_args has #{inspect(hd(refused))}; it takes --include, --exclude, --only and --no-start"
    end
  end
end
