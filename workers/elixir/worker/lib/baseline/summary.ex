defmodule Kalku.Baseline.Summary do
  @moduledoc """
  What a cast needs to know of the baseline. It travels in the `data` of `suite` and `test`
  messages, which kalku hands to every worker before `adopt`.

  `clean` tests left nothing behind, `run_elixir` tests start Mix or Elixir, and `maybe_hermetic`
  tests must show in each cast that they are.
  `hits` has each site's runs in the whole baseline, and `ms` each test's time.
  """

  defstruct clean: MapSet.new(),
            run_elixir: MapSet.new(),
            maybe_hermetic: MapSet.new(),
            hits: %{},
            ms: %{}

  @type t :: %__MODULE__{}

  @traits [:clean, :run_elixir, :maybe_hermetic]

  @doc "Takes in one message. The one suite comes first, and starts the summary afresh."
  @spec add(t | nil, map) :: t
  def add(_summary, %{"type" => "suite", "data" => hits}),
    do: %__MODULE__{hits: Map.new(hits, &List.to_tuple/1)}

  def add(summary, %{"type" => "test", "id" => id, "data" => traits} = test) do
    summary = put_in(summary.ms[id], test["ms"] || 0)

    for trait <- @traits, Atom.to_string(trait) in traits, reduce: summary do
      summary -> Map.update!(summary, trait, &MapSet.put(&1, id))
    end
  end
end
