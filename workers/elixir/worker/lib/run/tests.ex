defmodule Kalku.Run.Tests do
  @moduledoc "Runs some tests of one module through ExUnit, observing the VM between them."

  alias Kalku.{Project, Watchdog}
  alias Kalku.Run.{Formatter, Proxy}

  @type outcome :: :passed | :skipped | {:failed | :timed_out, String.t()}

  @typedoc """
  `observations` has one from the start, one from before each test, and one from the end.
  `results` are in the order of the tests, which a parameterised module runs more than once.
  `module_outcome` is a failure of no one test: in `setup_all`, or in what that left for `on_exit`.
  """
  @type t :: %{
          ending: {:ok, term} | Watchdog.stop(),
          results: [{atom, outcome}],
          module_outcome: outcome | nil,
          observations: [{atom, term}],
          shares_state?: boolean
        }

  # ExUnit runs once for each module, so `Kalku.Run.Teardown` runs the callbacks after the suite.
  @fixed [
    formatters: [Formatter],
    seed: 0,
    max_cases: 1,
    trace: false,
    slowest: 0,
    after_suite: [],
    only_test_ids: nil
  ]

  @spec run(Project.t(), [map, ...], keyword, [Watchdog.option()]) :: t
  def run(project, [%{app: app, module: module} | _] = tests, settings, options) do
    names = Enum.map(tests, & &1.name)

    ExUnit.configure(
      settings
      |> Keyword.merge(@fixed)
      |> Keyword.drop([:failures_manifest_file, :failures_manifest_path])
    )

    Proxy.delegate_to(module, names)
    first = options[:observe].()
    app = Enum.find(project.apps, &(&1.name == app))

    {ending, events} =
      Project.within(project, app, fn -> Watchdog.run(fn -> ExUnit.run([Proxy]) end, options) end)

    results = for {:result, name, outcome} <- events, do: {name, outcome}
    between = for {{:before, name}, observation} <- events, do: {name, observation}

    %{
      ending: ending,
      results: results,
      module_outcome: List.first(for {:module_result, outcome} <- events, do: outcome),
      observations: [{nil, first} | between] ++ [{nil, options[:observe].()}],
      shares_state?: :shares_state in events
    }
  end

  @doc "Each interval between two observations: its test or `nil`, and the two observations."
  @spec intervals(t) :: [{atom, term, term}]
  def intervals(%{observations: observations}) do
    Enum.zip_with(observations, tl(observations), fn {name, before}, {_, later} ->
      {name, before, later}
    end)
  end
end
