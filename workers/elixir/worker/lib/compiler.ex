defmodule Kalku.Compiler do
  @moduledoc "Compiles into memory, and swaps modules in the running VM."

  alias Kalku.Failure

  @type modules :: [{module, binary}]

  # Optimising takes most of a compile's time, and does not pay for code that runs so briefly.
  # The pass for receives can crash on code that the others have not been through, so it goes too.
  @no_optimisers "[no_copt, no_bool_opt, no_share_opt, no_bsm_opt, no_ssa_opt, no_recv_opt, no_postopt]"

  @spec configure() :: term
  def configure, do: Code.compiler_options(ignore_module_conflict: true, no_warn_undefined: :all)

  @doc "Runs a function with the Erlang compiler's optimisers off. Tests never see the setting."
  @spec unoptimised((() -> result)) :: result when result: term
  def unoptimised(fun) do
    if System.get_env("ERL_COMPILER_OPTIONS") do
      fun.()
    else
      System.put_env("ERL_COMPILER_OPTIONS", @no_optimisers)

      try do
        fun.()
      after
        System.delete_env("ERL_COMPILER_OPTIONS")
      end
    end
  end

  @doc "Compiles and loads a file from its text or tree. An error gives its line, where known."
  @spec compile(String.t(), binary | {:quoted, Macro.t()}) ::
          {:ok, modules} | {:error, String.t(), [integer]}
  def compile(file, code) do
    {result, diagnostics} =
      if function_exported?(Code, :with_diagnostics, 1),
        do: apply(Code, :with_diagnostics, [fn -> attempt(file, code) end]),
        else: {attempt(file, code), []}

    case {result, Enum.filter(diagnostics, &(&1.severity == :error))} do
      {{:error, _, _}, [_ | _] = errors} ->
        {:error, Failure.diagnostics(errors),
         for(error <- errors, do: with({line, _} <- error.position, do: line))}

      _ ->
        result
    end
  end

  defp attempt(file, code) do
    modules =
      case code do
        {:quoted, ast} -> Code.compile_quoted(ast, file)
        text -> Code.compile_string(text, file)
      end

    # A protocol compiled again is no longer consolidated, and holds no site.
    {protocols, others} =
      Enum.split_with(modules, fn {module, _} -> consolidated_on_disk?(module) end)

    for {protocol, _} <- protocols, do: reload(protocol)
    {:ok, others}
  catch
    kind, reason ->
      {:error, Failure.describe(kind, reason, __STACKTRACE__),
       for(%{line: line} <- [reason], do: line)}
  end

  defp consolidated_on_disk?(module) do
    function_exported?(module, :__protocol__, 1) and :code.get_object_code(module) != :error
  end

  @doc "`file_of` gives the path that `:code.which/1` will report for a module."
  @spec load(modules, (module -> Path.t())) :: :ok
  def load(modules, file_of \\ fn _ -> "" end) do
    Enum.each(modules, fn {module, binary} ->
      :code.purge(module)
      {:module, _} = :code.load_binary(module, String.to_charlist(file_of.(module)), binary)
    end)
  end

  @doc "Whether the loaded version of a module is this binary."
  @spec loaded?({module, binary}) :: boolean
  def loaded?({module, binary}) do
    :erlang.module_loaded(module) and
      :beam_lib.md5(binary) == {:ok, {module, module.module_info(:md5)}}
  end

  @doc "Puts back the module that Mix built, and tells whether there is one."
  @spec reload(module) :: boolean
  def reload(module) do
    :code.purge(module)
    match?({:module, _}, :code.load_file(module))
  end

  @doc "Whether a module comes with Erlang or Elixir."
  @spec bundled?(atom) :: boolean
  def bundled?(module) do
    case :code.which(module) do
      :preloaded -> true
      path when is_list(path) -> String.starts_with?(Path.expand(path), toolchain_folders())
      _ -> false
    end
  end

  @spec toolchain_folders() :: [Path.t()]
  def toolchain_folders,
    do:
      Enum.map(
        [:code.lib_dir(), Path.dirname(Path.expand(:code.lib_dir(:elixir)))],
        &Path.expand/1
      )
end
