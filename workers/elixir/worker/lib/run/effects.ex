defmodule Kalku.Run.Effects do
  @moduledoc "Notices, by tracing, when code reaches out of the VM."

  @type effect :: :writes | :outside | :runs_elixir

  @reads ~w(read_file read_file_info read_link_info list_dir consult)a
  @writes ~w(write_file delete rename copy make_dir del_dir make_link make_symlink write_file_info)a
  @connections [
    {:erlang, :open_port, 2},
    {:prim_inet, :send, :_},
    {:prim_inet, :open, :_},
    {:prim_socket, :_, :_},
    {:erlang, :load_nif, 2},
    {:os, :cmd, :_}
  ]
  @patterns @connections ++ for(name <- [:open | @reads ++ @writes], do: {:file, name, :_})

  @doc "Traces while `fun` runs. It calls `drain/1` from the same process."
  @spec traced((() -> result)) :: result when result: term
  def traced(fun) do
    Enum.each(@patterns, &:erlang.trace_pattern(&1, true, [:meta]))
    fun.()
  after
    Enum.each(@patterns, &:erlang.trace_pattern(&1, false, [:meta]))
    drain("/")
  end

  @doc "The effects since the last call."
  @spec drain(String.t()) :: [effect]
  def drain(tree) do
    delivered = :erlang.trace_delivered(:all)
    receive do: ({:trace_delivered, _, ^delivered} -> :ok)
    collect([tree, System.get_env("TMPDIR", tree)], [])
  end

  @doc "Whether a library has native code, which no trace sees into."
  @spec native?() :: boolean
  def native? do
    Enum.any?(:code.all_loaded(), fn {module, _} ->
      module.module_info(:nifs) != [] and not Kalku.Compiler.bundled?(module)
    end)
  end

  defp collect(own, found) do
    receive do
      {:trace_ts, pid, :call, call, _} when pid != self() ->
        collect(own, Enum.uniq(effects(call, own) ++ found))

      {:trace_ts, _, _, _, _} ->
        collect(own, found)
    after
      0 -> found
    end
  end

  defp effects({:file, name, [path | rest]}, own) do
    paths =
      if name in [:rename, :copy, :make_link, :make_symlink], do: [path, hd(rest)], else: [path]

    writes? =
      name in @writes or
        (name == :open and Enum.any?(List.wrap(hd(rest)), &(&1 in [:write, :append, :exclusive])))

    if(writes?, do: [:writes], else: []) ++
      if(Enum.all?(paths, &inside?(&1, own)), do: [], else: [:outside])
  end

  defp effects({module, name, args}, _own)
       when {module, name} in [{:erlang, :open_port}, {:os, :cmd}] do
    if inspect(args) =~ ~r/\b(mix|elixir|iex)\b/, do: [:outside, :runs_elixir], else: [:outside]
  end

  defp effects(_connection, _own), do: [:outside]

  defp inside?(path, own) when is_binary(path) or is_list(path) do
    if Path.type(path) == :relative,
      do: not String.contains?(to_string(path), ".."),
      else: String.starts_with?(Path.expand(path), own)
  end

  defp inside?(_device, _own), do: false
end
