defmodule Kalku.Watchdog do
  @moduledoc """
  Runs the project's code in a process of its own, while the server stays free to end it: on
  `abort`, at a deadline, when the loop guard trips, or when a heap passes its limit.
  """

  alias Kalku.Failure

  @type stop :: :aborted | :looped | :out_of_memory | {:raised, String.t()}
  @type option ::
          {:deadline, timeout}
          | {:heap_mb, non_neg_integer}
          | {:observe, (() -> term)}
          | {:loop, map | nil}

  # A step of the loop guard is this many reductions, the VM's own measure of work. ExUnit takes
  # the spare steps, above all to describe a failure.
  @reductions_per_step 64
  @spare_steps 100_000
  @poll_ms 10

  @doc "Makes the caller the watchdog. It gets the emulator's log first, to learn of a full heap."
  @spec start() :: term
  def start do
    Process.register(self(), __MODULE__)
    Process.flag(:priority, :high)
    :erlang.system_flag(:system_logger, self())
  end

  @doc "Returns how `fun` ended, and the events from `note/1` and `checkpoint/1` in their order."
  @spec run((() -> term), [option]) :: {{:ok, term} | stop, [term]}
  def run(fun, options \\ []) do
    flush()
    limit_heaps(Keyword.get(options, :heap_mb, 0))
    {pid, monitor} = spawn_monitor(fn -> exit({:shutdown, {__MODULE__, guarded(fun)}}) end)
    deadline = Keyword.get(options, :deadline, :infinity)

    timer =
      if deadline != :infinity, do: Process.send_after(self(), {:overdue, monitor}, deadline)

    guard = if loop = options[:loop], do: guard_loops(loop)
    {ending, events} = await(monitor, options[:observe], [])
    if guard, do: Process.exit(guard, :kill)
    if timer, do: Process.cancel_timer(timer)
    Process.exit(pid, :kill)
    limit_heaps(0)
    {ending, Enum.reverse(events)}
  end

  @doc "The steps that all processes have taken so far."
  @spec steps() :: non_neg_integer
  def steps, do: div(elem(:erlang.statistics(:reductions), 0), @reductions_per_step)

  # `Kalku.Switch` ends a loop through the changed code sooner. This ends one anywhere.
  defp guard_loops(%{"steps" => allowed, "ms" => ms}) do
    limit = steps() + allowed + @spare_steps

    spawn(fn ->
      Process.flag(:priority, :high)
      Process.sleep(round(ms))
      Enum.find(Stream.interval(@poll_ms), fn _ -> steps() > limit end)
      looped()
    end)
  end

  @doc "Like `run/2`, but the process stays, and with it its tables and the processes linked to it."
  @spec run_lasting((() -> term), [option]) :: {{:ok, term} | stop, [term]}
  def run_lasting(fun, options \\ []), do: run(fn -> in_lasting_process(fun) end, options)

  defp in_lasting_process(fun) do
    caller = self()

    {pid, monitor} =
      spawn_monitor(fn ->
        send(caller, {self(), caught(fun)})
        Process.sleep(:infinity)
      end)

    receive do
      {^pid, {:ok, result}} -> result
      {^pid, {kind, reason, stack}} -> :erlang.raise(kind, reason, stack)
      {:DOWN, ^monitor, _, _, reason} -> exit(reason)
    end
  end

  defp caught(fun) do
    {:ok, fun.()}
  catch
    kind, reason -> {kind, reason, __STACKTRACE__}
  end

  @spec note(term) :: term
  def note(event), do: send(__MODULE__, {:note, event})

  @doc "Pauses the caller while the watchdog runs its `:observe` function, and records `{label, observation}`."
  @spec checkpoint(term) :: :ok
  def checkpoint(label) do
    reference = make_ref()
    send(__MODULE__, {:checkpoint, label, self(), reference})
    receive do: (^reference -> :ok)
  end

  @spec looped() :: no_return
  def looped do
    send(__MODULE__, :looped)
    Process.sleep(:infinity)
  end

  @doc "The emulator reports a full heap just after it has killed the process, so wait a moment."
  @spec out_of_memory?() :: boolean
  def out_of_memory? do
    receive do
      {:log, _, _, _, _} = entry -> full_heap?(entry) or out_of_memory?()
    after
      20 -> false
    end
  end

  defp guarded(fun) do
    {:ok, fun.()}
  catch
    kind, reason -> {:raised, Failure.describe(kind, reason, __STACKTRACE__)}
  end

  defp await(monitor, observe, events) do
    receive do
      {:DOWN, ^monitor, _, _, {:shutdown, {__MODULE__, ending}}} ->
        {ending, events}

      {:DOWN, ^monitor, _, _, reason} ->
        {if(out_of_memory?(), do: :out_of_memory, else: {:raised, Failure.describe(:exit, reason)}),
         events}

      {:note, event} ->
        await(monitor, observe, [event | events])

      {:checkpoint, label, from, reference} ->
        event = {label, observe.()}
        send(from, reference)
        await(monitor, observe, [event | events])

      {:log, _, _, _, _} = entry ->
        if full_heap?(entry), do: {:out_of_memory, events}, else: await(monitor, observe, events)

      {:request, %{"type" => "abort"}} ->
        {:aborted, events}

      {:overdue, ^monitor} ->
        {:aborted, events}

      :looped ->
        {:looped, events}
    end
  end

  # The entry is passed on to the logger, since a test may capture it.
  defp full_heap?({:log, _, format, args, _} = entry) do
    send(:logger_proxy, entry)
    format |> :io_lib.format(args) |> to_string() |> String.contains?("maximum heap size reached")
  end

  # Drops the messages that an earlier run's processes sent before they were killed.
  defp flush do
    receive do
      message when not is_tuple(message) or elem(message, 0) not in [:request, :trace_ts] ->
        flush()
    after
      0 -> :ok
    end
  end

  defp limit_heaps(megabytes) do
    words = div(megabytes * 1024 * 1024, :erlang.system_info(:wordsize))
    :erlang.system_flag(:max_heap_size, %{size: words, kill: true, error_logger: true})
  end
end
