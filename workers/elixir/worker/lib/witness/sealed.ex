defmodule Kalku.Witness.Sealed do
  @moduledoc """
  Calls functions with made-up arguments, in a VM of its own that can neither change a file nor
  open a socket. That VM has the project's code and configuration, but starts no application.
  """

  alias Kalku.{State, Store, Switch, Wire}
  alias Kalku.Run.Globals
  alias Kalku.Sites.Source
  alias Kalku.Witness.{Recorder, Terms, Vary}

  @max_seeds 24
  @max_tries 2_000
  @max_call_ms 500
  @max_heap_words 16_000_000
  @max_start_ms 10_000
  # The search counts processor time, so that a busy machine finds the same. It gets this many times that on the clock.
  @slack 6
  # An outcome may be random, so a difference must show this often.
  @confirmations 8
  # Elixir raises these for code that did not expect its input.
  @faults [Protocol.UndefinedError, KeyError, FunctionClauseError, Enum.EmptyError]
  @mark "kalku "

  @doc "Returns a list of at most one call that differs, without the wekufe and with it."
  @spec vary(State.t(), map, [Recorder.call()], number) :: [{Recorder.call(), Recorder.call()}]
  def vary(state, %{"sealed" => %{"command" => [_ | _] = sealed}, "site" => site}, calls, ms) do
    case seeds(calls) do
      [] ->
        []

      seeds ->
        path = Path.join(state.hello["scratch"], "varying")

        Store.write(path, %{
          seeds: Enum.take(seeds, @max_seeds),
          constants: constants(File.read!(Path.join(state.project.tree, site["file"])), site),
          key: site["key"],
          ms: ms,
          keys: state.plan.sites + length(state.plan.entries),
          code_path: :code.get_path(),
          env: Terms.comparable(Globals.read().env)
        })

        Wire.write(:compiling)

        sealed
        |> start(path)
        |> read(System.monotonic_time(:millisecond) + @max_start_ms, @slack * ms, [])
    end
  end

  def vary(_state, _request, _calls, _ms), do: []

  defp seeds(calls) do
    with_effects = for %{effect?: true, key: {module, name, _}} <- calls, do: {module, name}

    seeds =
      for %{key: {module, name, [_ | _] = args}, outcome: {_, []}} = call <- calls,
          {module, name} not in with_effects and Terms.plain?(args),
          function_exported?(module, name, length(args)),
          do: call

    Enum.sort_by(seeds, &{not &1.outer?, :erlang.external_size(&1.key), &1.key})
  end

  # The literals of the changed code, of the declaration around it, and of the file's attributes.
  defp constants(text, site) do
    [start, stop] = site["declaration"] || site["statement"]
    attributes = List.flatten(Regex.scan(~r/^\s*@\w+ [-\d"\[].*/m, text))

    for code <- [site["replacement"], binary_part(text, start, stop - start) | attributes],
        {:ok, ast} <- [Code.string_to_quoted(code, Source.quiet())],
        leaf <- Macro.prewalker(ast),
        is_number(leaf) or is_binary(leaf),
        do: leaf
  end

  defp start([program | prefix], path) do
    folders = for module <- [Kernel, __MODULE__], do: Path.dirname(:code.which(module))

    vm =
      [System.find_executable("erl") | ~w(+S 1 +SDcpu 1 +SDio 1 +sbwt none +fnu -noshell -pa)] ++
        folders ++ ["-s", "#{__MODULE__}", "main", "-extra", path]

    Port.open(
      {:spawn_executable, System.find_executable(program)},
      [:binary, :exit_status, line: 10_000_000, args: prefix ++ vm]
    )
  end

  # The time of the search counts from when the VM has started.
  defp read(port, deadline, ms, found) do
    receive do
      {^port, {:data, {:eol, @mark <> "started"}}} ->
        Wire.write(:running)
        read(port, System.monotonic_time(:millisecond) + round(ms), ms, found)

      {^port, {:data, {:eol, @mark <> pair}}} ->
        read(port, deadline, ms, [:erlang.binary_to_term(Base.decode64!(pair))])

      {^port, {:data, _printed}} ->
        read(port, deadline, ms, found)

      {^port, {:exit_status, _}} ->
        found

      {:request, %{"type" => "abort"}} ->
        read(port, System.monotonic_time(:millisecond), ms, found)
    after
      max(deadline - System.monotonic_time(:millisecond), 0) ->
        with {:os_pid, id} <- Port.info(port, :os_pid), do: :os.cmd(~c"kill -9 #{id}")
        found
    end
  end

  @doc "Runs in the sealed VM, and prints each witness that it finds. Later ones are simpler."
  @spec main() :: no_return
  def main do
    {:ok, _} = Application.ensure_all_started(:elixir)
    {:ok, job} = Store.read(List.last(:init.get_plain_arguments()))
    :code.add_pathsa(Enum.reverse(job.code_path))

    for {{app, key}, value} <- job.env,
        app not in [:kernel, :elixir],
        Terms.plain?(value),
        do: Application.put_env(app, key, value)

    Switch.install(job.keys)

    :code.ensure_modules_loaded([
      Vary,
      Enum,
      String,
      Stream,
      :rand | for(%{key: {module, _, _}} <- job.seeds, do: module)
    ])

    pool = Vary.pool(job.constants ++ for(%{key: {_, _, args}} <- job.seeds, do: args))
    IO.puts(@mark <> "started")
    deadline = processor_ms() + job.ms

    job.seeds
    |> Stream.cycle()
    |> Stream.take(@max_tries)
    |> Stream.take_while(fn _ -> processor_ms() < deadline end)
    |> Enum.find(fn %{key: {module, name, args}} = seed ->
      holds? = &report(%{seed | key: {module, name, &1}}, job.key)
      varied = Vary.vary(args, pool)
      holds?.(varied) and Vary.shrink(varied, holds?)
    end)

    System.halt()
  end

  defp processor_ms, do: elem(:erlang.statistics(:runtime), 0)

  defp report(call, key) do
    with {_, _} = changed <- invoke(call.key, key),
         true <- Switch.hits() > 0,
         {_, _} = original <- invoke(call.key, 0),
         true <- original != changed and intended?(original),
         true <-
           Enum.all?(1..@confirmations, fn _ ->
             invoke(call.key, key) == changed and invoke(call.key, 0) == original
           end) do
      pair = {%{call | outcome: {original, []}}, %{call | outcome: {changed, []}}}
      IO.puts(["\n", @mark, Base.encode64(:erlang.term_to_binary(pair))]) == :ok
    else
      _ -> false
    end
  end

  defp intended?({:error, %module{}}), do: module not in @faults
  defp intended?({kind, _}), do: kind == :returns

  # Returns `nil` for a call that does not end, or that grows too large.
  defp invoke({module, name, args}, key) do
    Switch.set(key)

    {pid, monitor} =
      :erlang.spawn_opt(
        fn -> exit({:ended, Terms.comparable(ending(module, name, args))}) end,
        [:monitor, max_heap_size: %{size: @max_heap_words, error_logger: false}]
      )

    receive do
      {:DOWN, ^monitor, _, _, reason} ->
        with {:ended, ending} <- reason, do: ending, else: (_ -> nil)
    after
      @max_call_ms ->
        Process.exit(pid, :kill)
        nil
    end
  end

  defp ending(module, name, args) do
    {:returns, apply(module, name, args)}
  catch
    kind, reason -> {kind, reason}
  end
end
