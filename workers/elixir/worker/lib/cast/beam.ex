defmodule Kalku.Cast.Beam do
  @moduledoc "Extracts the parts of compiled modules that tell whether a change made a difference."

  alias Kalku.Compiler

  @doc "The code, attributes and documentation: all that a test could see of the modules."
  @spec code(Compiler.modules()) :: term
  def code(modules) do
    for {module, binary} <- Enum.sort(modules) do
      {:ok, {_, [attributes: attributes]}} = :beam_lib.chunks(binary, [:attributes])
      {module, :beam_lib.md5(binary), Keyword.delete(attributes, :vsn), docs(binary)}
    end
  end

  @doc "What other files copy from the modules: exports, structs and doctests."
  @spec exports(Compiler.modules()) :: term
  def exports(modules) do
    for {module, binary} <- Enum.sort(modules) do
      {:ok, {_, [exports: exports]}} = :beam_lib.chunks(binary, [:exports])
      {module, exports, examples(binary), {:__struct__, 0} in exports and struct_of(binary)}
    end
  end

  defp struct_of(binary) do
    {:ok, {_, [debug_info: {_, _, info}]}} = :beam_lib.chunks(binary, [:debug_info])

    case info do
      {_, %{definitions: definitions} = module, _} ->
        {module[:struct],
         for(
           {{:__struct__, _}, _, _, clauses} <- definitions,
           {_, _, _, body} <- clauses,
           do: Macro.to_string(body)
         )}

      _stripped ->
        binary
    end
  end

  defp examples(binary), do: Enum.filter(docs(binary), &(&1 =~ "iex"))

  defp docs(binary) do
    case :beam_lib.chunks(binary, [~c"Docs"]) do
      {:ok, {_, [{_, chunk}]}} ->
        {:docs_v1, _, _, _, moduledoc, _, entries} = :erlang.binary_to_term(chunk)

        for %{"en" => text} <- [moduledoc | Enum.map(entries, &elem(&1, 3))],
            do: text

      _none ->
        []
    end
  end
end
