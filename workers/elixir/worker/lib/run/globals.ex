defmodule Kalku.Run.Globals do
  @moduledoc "The VM's global values: those that can be put back without restarting anything."

  alias Kalku.Compiler

  @type t :: %{env: map, os: map, terms: map, level: atom}

  @spec read() :: t
  def read do
    # One look at the controller's table; Application.get_all_env/1 scans it for each application.
    env =
      :ets.select(:ac_tab, [
        {{{:env, :"$1", :"$2"}, :"$3"}, [{:"=/=", :"$1", :ex_unit}],
         [{{{{:"$1", :"$2"}}, :"$3"}}]}
      ])

    %{
      env: Map.new(env),
      os: Map.new(:os.env()),
      terms: Map.delete(Map.new(:persistent_term.get()), Kalku.Switch),
      level: :logger.get_primary_config().level
    }
  end

  @doc "Puts values back. An application that is not in `apps` was loaded later, and keeps its own."
  @spec restore(t, [atom]) :: term
  def restore(wanted, apps) do
    now = read()

    for {{app, key}, change} <- changes(now.env, wanted.env), app in apps do
      with {:ok, value} <- change,
           do: Application.put_env(app, key, value),
           else: (:error -> Application.delete_env(app, key))
    end

    for {name, change} <- changes(now.os, wanted.os) do
      with {:ok, value} <- change,
           do: :os.putenv(name, value),
           else: (:error -> :os.unsetenv(name))
    end

    for {key, change} <- changes(now.terms, wanted.terms), not toolchain_key?(key) do
      with {:ok, value} <- change,
           do: :persistent_term.put(key, value),
           else: (:error -> :persistent_term.erase(key))
    end

    if now.level != wanted.level, do: :logger.set_primary_config(:level, wanted.level)
  end

  @doc "Whether the project has stored a handle, such as a counter, whose content cannot be seen."
  @spec hold_handle?(t, t) :: boolean
  def hold_handle?(now, before) do
    Enum.any?(changes(before.terms, now.terms), fn {key, change} ->
      handle?(change) and not toolchain_key?(key)
    end)
  end

  @doc "Whether a term holds a pid, port or reference, through which mutable state can be reached."
  @spec handle?(term) :: boolean
  def handle?(term) when is_reference(term) or is_pid(term) or is_port(term), do: true
  def handle?(term) when is_function(term), do: handle?(:erlang.fun_info(term, :env))
  def handle?(term) when is_tuple(term), do: handle?(Tuple.to_list(term))
  def handle?(term) when is_map(term), do: handle?(:maps.to_list(term))
  def handle?([head | tail]), do: handle?(head) or handle?(tail)
  def handle?(_term), do: false

  defp changes(same, same), do: []

  defp changes(now, wanted) do
    for key <- Map.keys(Map.merge(now, wanted)), Map.fetch(now, key) !== Map.fetch(wanted, key) do
      {key, Map.fetch(wanted, key)}
    end
  end

  defp toolchain_key?(key) when is_tuple(key) and key != {}, do: toolchain_key?(elem(key, 0))
  defp toolchain_key?(key), do: is_atom(key) and Compiler.bundled?(key)
end
