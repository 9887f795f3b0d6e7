defmodule Kalku.BeamFiles do
  @moduledoc """
  Keeps the modules that the worker compiled as `.beam` files, ahead of Mix's on the code path.

  Mocking libraries copy a module from its file, and doctests are read from it, so the file must
  hold the code that is loaded. A wekufe of the slow path goes ahead of the mutant schemata.
  """

  alias Kalku.{Compiler, State}

  @type layer :: :wekufe | :schemata
  @layers [:wekufe, :schemata]

  @doc "Writes and loads the modules of the source files among these."
  @spec put_schemata(State.t(), %{Path.t() => Compiler.modules()}) :: :ok
  def put_schemata(state, by_file) do
    modules = for {file, list} <- by_file, Path.extname(file) == ".ex", module <- list, do: module
    write(state, :schemata, modules)
    # Another node that is given this code path needs what the schemata call.
    for module <- [Kalku.Switch, Kalku.Switch.Remote],
        do: File.cp!(:code.which(module), path(state, :schemata, module))

    load(state, Enum.reject(modules, &holds_native_code?/1))
  end

  # Most native libraries refuse to be loaded a second time.
  defp holds_native_code?({module, binary}) do
    {:ok, {_, [imports: imports]}} = :beam_lib.chunks(binary, [:imports])
    :erlang.module_loaded(module) and {:erlang, :load_nif, 2} in imports
  end

  @doc "Writes and loads what the slow path compiled."
  @spec put_wekufe(State.t(), Compiler.modules()) :: :ok
  def put_wekufe(state, modules) do
    write(state, :wekufe, modules)
    Compiler.load(modules, &path(state, :wekufe, &1))
  end

  defp write(state, layer, modules) do
    File.mkdir_p!(folder(state, layer))
    for {module, binary} <- modules, do: File.write!(path(state, layer, module), binary)
    Code.prepend_path(folder(state, layer))
  end

  @doc "Loads modules of the build again, so that `:code.which/1` names the files that they have."
  @spec load(State.t(), Enumerable.t()) :: :ok
  def load(state, modules) do
    Compiler.load(modules, fn module ->
      file = path(state, :schemata, module)
      if File.exists?(file), do: file, else: ""
    end)
  end

  @spec remove(State.t(), layer) :: term
  def remove(state, layer) do
    Code.delete_path(folder(state, layer))
    File.rm_rf!(folder(state, layer))
  end

  @spec remove_all(State.t()) :: :ok
  def remove_all(state), do: Enum.each(@layers, &remove(state, &1))

  @spec schemata?(Path.t()) :: boolean
  def schemata?(file), do: Path.basename(Path.dirname(file)) == folder_name(:schemata)

  defp folder_name(layer), do: "#{layer}-beams"
  defp folder(state, layer), do: Path.join(state.hello["scratch"], folder_name(layer))
  defp path(state, layer, module), do: Path.join(folder(state, layer), "#{module}.beam")
end
