defmodule Kalku.Run.Proxy do
  @moduledoc """
  Stands in for a test module when ExUnit runs it. That gives two things which ExUnit does not:
  tests in a chosen order, and a pause before each, in which to see what the last one did.
  """

  alias Kalku.Run.Globals
  alias Kalku.Watchdog

  @table __MODULE__

  @spec start() :: term
  def start, do: :ets.new(@table, [:named_table, :public])

  @spec delegate_to(module, [atom]) :: true
  def delegate_to(module, names) do
    real = module.__ex_unit__()
    wanted = MapSet.new(names)
    by_name = for %{name: name} = test <- real.tests, name in wanted, into: %{}, do: {name, test}
    tests = for name <- names, test = by_name[name], do: %{test | module: __MODULE__}
    # With seed 0, the first releases of 1.14 run a module's list from its end.
    tests = if Version.match?(System.version(), "< 1.14.2"), do: Enum.reverse(tests), else: tests
    :ets.insert(@table, module: module, tests: %{real | name: __MODULE__, tests: tests})
  end

  @spec __ex_unit__() :: struct
  def __ex_unit__, do: :ets.lookup_element(@table, :tests, 2)

  @spec __ex_unit__(:config) :: map
  def __ex_unit__(:config), do: real().__ex_unit__(:config)

  @spec __ex_unit__(:setup | :setup_all, map) :: map
  def __ex_unit__(:setup_all, context) do
    shared = real().__ex_unit__(:setup_all, as_real(context))
    if Globals.handle?(shared), do: Watchdog.note(:shares_state)
    shared
  end

  def __ex_unit__(:setup, context) do
    Watchdog.checkpoint({:before, context.test})
    real().__ex_unit__(:setup, as_real(context))
  end

  @doc "ExUnit calls each test as a function of this module, and the call goes on to the real one."
  @spec unquote(:"$handle_undefined_function")(atom, list) :: term
  def unquote(:"$handle_undefined_function")(name, args), do: apply(real(), name, args)

  defp real, do: :ets.lookup_element(@table, :module, 2)
  defp as_real(context), do: context |> Map.put(:module, real()) |> Map.replace(:case, real())
end
