defmodule Kalku.Run.Teardown do
  @moduledoc "The callbacks that follow the suite: those of `ExUnit.after_suite/1` and `System.at_exit/1`."

  @type callback :: (map -> term)

  @doc "Takes the callbacks away from ExUnit and the VM. They will run in the present folder."
  @spec take() :: [callback]
  def take do
    dir = File.cwd!()
    after_suite = Application.get_env(:ex_unit, :after_suite, [])
    Application.put_env(:ex_unit, :after_suite, [])

    at_exit =
      for hook <- :elixir_config.get_and_put(:at_exit, []),
          do: fn stats -> hook.(if stats.failures == 0, do: 0, else: 2) end

    for callback <- after_suite ++ at_exit,
        do: fn stats -> File.cd!(dir, fn -> callback.(stats) end) end
  end

  @spec stats(non_neg_integer, non_neg_integer) :: map
  def stats(total, failures), do: %{total: total, failures: failures, excluded: 0, skipped: 0}

  @doc "Raises or exits where `mix test` would end with a failing status."
  @spec run([callback], map) :: :ok
  def run(callbacks, stats) do
    Enum.each(callbacks, &call(&1, stats))
    # A callback may set the status by registering another.
    Enum.each(take(), &call(&1, stats))
  end

  defp call(callback, stats) do
    callback.(stats)
  catch
    :exit, reason when reason in [:normal, :shutdown, {:shutdown, 0}] -> :ok
  end

  @doc "Rewrites a test helper so that `System.halt` exits its process, and does not end the worker."
  @spec without_halt(Macro.t()) :: Macro.t()
  def without_halt(ast) do
    Macro.prewalk(ast, fn
      {:., meta, [{:__aliases__, _, [:System]}, name]} when name in [:halt, :stop] ->
        {:., meta, [__MODULE__, :halt]}

      {:., meta, [:erlang, :halt]} ->
        {:., meta, [__MODULE__, :halt]}

      node ->
        node
    end)
  end

  @doc false
  @spec halt(term, keyword) :: no_return
  def halt(status \\ 0, _options \\ []), do: exit({:shutdown, status})
end
