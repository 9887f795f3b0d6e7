defmodule Kalku.Failure do
  @moduledoc "What stops a run. The user reads the message, so it names the cause and the fix."

  defexception [:message]

  @max_length 2_000

  @doc "Any raise, throw or exit, in a few lines."
  @spec describe(atom, term, Exception.stacktrace()) :: String.t()
  def describe(kind, reason, stack \\ [])
  def describe(:error, %__MODULE__{message: message}, _stack), do: message

  def describe(kind, reason, stack) do
    kind
    |> Exception.format_banner(reason, stack)
    |> String.slice(0, @max_length)
    |> String.trim()
  end

  @doc "The errors that a compiler returned, in whichever shape this Elixir has them."
  @spec diagnostics([map | tuple]) :: String.t()
  def diagnostics(diagnostics) do
    lines =
      for {file, position, message} <- Enum.map(diagnostics, &error/1) do
        line = with {line, _column} <- position, do: line
        "#{Path.relative_to_cwd(file || "")}:#{line}: #{String.trim(to_string(message))}"
      end

    lines |> Enum.join("\n") |> String.slice(0, @max_length)
  end

  defp error(%{severity: :error} = diagnostic),
    do: {diagnostic.file, diagnostic.position, diagnostic.message}

  defp error(%{}), do: nil
  defp error({_file, _position, _message} = error), do: error
end
