defmodule Kalku.Run.Scripts do
  @moduledoc "`Code.require_file/1` runs a script once in a VM, but each start needs what it does."

  alias Kalku.Sites.Source

  @declarations [:defmodule, :defimpl, :defprotocol, :alias, :import, :require]

  @doc """
  Lets the required scripts run again, except tests and those that only define modules.
  Takes and returns a memo of which ones do more.
  """
  @spec forget(memo, [Path.t()]) :: memo when memo: %{Path.t() => boolean}
  def forget(memo, tests) do
    required = Code.required_files() -- tests
    memo = Enum.reduce(required, memo, &Map.put_new_lazy(&2, &1, fn -> acts?(&1) end))
    Code.unrequire_files(Enum.filter(required, &memo[&1]))
    memo
  end

  defp acts?(file) do
    with {:ok, text} <- File.read(file),
         {:ok, ast} <- Code.string_to_quoted(text, Source.quiet()) do
      statements = with {:__block__, _, statements} <- ast, do: statements, else: (one -> [one])
      not Enum.all?(statements, &match?({form, _, _} when form in @declarations, &1))
    else
      _removed -> true
    end
  end
end
