defmodule Kalku.Run.Effects do
  @moduledoc "Notices, by tracing, when code reaches out of the VM."

  alias Kalku.{BeamFiles, Compiler, Files}

  @typedoc """
  `:outside` is any use of a port, a program, or a file outside the tree and `TMPDIR`.
  `:other_code` is starting a program or reading an `.ex` file, which may run code with no switches.
  """
  @type effect :: :reads | :writes | :outside | :runs_elixir | :other_code | :reads_beam

  @reads ~w(read_file read_file_info read_link read_link_info list_dir list_dir_all consult set_cwd)a
  @writes ~w(write_file delete rename copy make_dir del_dir make_link make_symlink write_file_info)a
  @connections [
    {:erlang, :open_port, 2},
    {:prim_inet, :send, :_},
    {:prim_inet, :sendto, :_},
    {:prim_inet, :open, :_},
    {:prim_socket, :_, :_},
    {:erlang, :load_nif, 2},
    {:os, :cmd, :_}
  ]
  @patterns @connections ++ for(name <- [:open | @reads ++ @writes], do: {:file, name, :_})

  @doc "Traces other processes while `fun` runs. `fun` calls `drain/1` to read their effects."
  @spec traced((() -> result)) :: result when result: term
  def traced(fun) do
    Enum.each(@patterns, &:erlang.trace_pattern(&1, true, [:meta]))
    fun.()
  after
    Enum.each(@patterns, &:erlang.trace_pattern(&1, false, [:meta]))
    calls()
  end

  @doc "The effects since the last call."
  @spec drain(String.t()) :: [effect]
  def drain(tree) do
    case calls() do
      [] ->
        []

      calls ->
        own = for folder <- [tree, System.get_env("TMPDIR", tree)], do: Files.real(folder)
        calls |> Enum.flat_map(&effects(&1, own)) |> Enum.uniq()
    end
  end

  @doc "Whether some effects are no more than reading the project's own files."
  @spec only_reads?([effect]) :: boolean
  def only_reads?(effects), do: :writes not in effects and :outside not in effects

  @doc "Whether a library has native code, which no trace sees into."
  @spec native?() :: boolean
  def native? do
    Enum.any?(:code.all_loaded(), fn {module, _} ->
      module.module_info(:nifs) != [] and not Compiler.bundled?(module)
    end)
  end

  defp calls do
    delivered = :erlang.trace_delivered(:all)
    receive do: ({:trace_delivered, _, ^delivered} -> :ok)
    MapSet.to_list(collect(MapSet.new()))
  end

  defp collect(found) do
    receive do
      {:trace_ts, pid, :call, call, _} when pid != self() ->
        collect(MapSet.put(found, use_of(call)))

      {:trace_ts, _, _, _, _} ->
        collect(found)
    after
      0 -> found
    end
  end

  defp use_of({:file, name, [path, other | _]})
       when name in [:rename, :copy, :make_link, :make_symlink],
       do: {:writes, [path, other]}

  defp use_of({:file, :open, [path, modes]}) do
    writes? = Enum.any?(List.wrap(modes), &(&1 in [:write, :append, :exclusive]))
    {if(writes?, do: :writes, else: :reads), [path]}
  end

  defp use_of({:file, name, [path | _]}) when name in [:read_file_info, :read_link_info],
    do: {:looks, [path]}

  defp use_of({:file, name, [path | _]}),
    do: {if(name in @writes, do: :writes, else: :reads), [path]}

  defp use_of({:erlang, :open_port, [{:spawn_driver, _}, _]}), do: :outside

  defp use_of({module, name, args}) when {module, name} in [{:erlang, :open_port}, {:os, :cmd}],
    do: if(inspect(args) =~ ~r/\b(mix|elixir|iex)\b/, do: :runs_elixir, else: :other_code)

  defp use_of(_connection), do: :outside

  # A file's size and type tell nothing of the code in it.
  defp effects({:looks, paths}, own),
    do: effects({:reads, paths}, own) -- [:other_code, :reads_beam]

  defp effects({kind, paths}, own) do
    folders =
      if kind == :reads,
        do: own ++ Enum.map(Compiler.toolchain_folders(), &Files.real/1),
        else: own

    outside = if Enum.all?(paths, &inside?(&1, folders)), do: [], else: [:outside]
    [kind | outside] ++ Enum.flat_map(paths, &code_in/1)
  end

  defp effects(:outside, _own), do: [:outside]
  defp effects(program, _own), do: [program, :other_code, :outside]

  defp code_in(path) when is_binary(path) or is_list(path) do
    case IO.chardata_to_string(:filename.extension(path)) do
      ".ex" -> [:other_code]
      ".beam" -> if built_by_mix?(IO.chardata_to_string(path)), do: [:reads_beam], else: []
      _ -> []
    end
  rescue
    _not_a_path -> []
  end

  defp code_in(_device), do: []

  # Elixir's own modules hold none of the project's code, and a copy of the schemata keeps its switches.
  defp built_by_mix?(path) do
    not (String.starts_with?(Path.expand(path), Compiler.toolchain_folders()) or
           BeamFiles.schemata?(path))
  end

  # The working directory may have changed since, so `..` could have led anywhere.
  defp inside?(path, folders) when is_binary(path) or is_list(path) do
    path = IO.chardata_to_string(path)
    real = Files.real(path)

    (Path.type(path) == :absolute or not String.contains?(path, "..")) and
      Enum.any?(folders, &Files.inside?(real, &1))
  rescue
    _not_a_path in [ArgumentError, UnicodeConversionError] -> false
  end

  defp inside?(_device, _folders), do: false
end
