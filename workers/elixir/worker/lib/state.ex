defmodule Kalku.State do
  @moduledoc """
  All that the worker holds between requests, and the starting and stopping of the project.

  * `before_start` is a snapshot of the VM before the project first started.
  * `after_start` is one from just after the latest start, or `nil` while the project is stopped.
  * `plan` is what `Kalku.Build` found out, and `baseline` a `Kalku.Baseline.Summary`.
  * `loop` is the loop guard's limit for the cast under way.
  * `in_memory` has the modules that the worker compiled, which differ from those on disk.
  * `edited` has the modules of the files that have changed since Mix compiled them.
  * `initial_temp` names what `TMPDIR` held before the worker started.
  * `saved_temp` is what configuring and compiling put in `TMPDIR`.
  """

  alias Kalku.{BeamFiles, Compiler, Project, Watchdog}
  alias Kalku.Run.{Boot, Effects, SavedFiles, Scripts, Snapshot, Teardown}

  defstruct [
    :hello,
    :project,
    :plan,
    :graph,
    :setup,
    :before_start,
    :after_start,
    :settings,
    :baseline,
    :loop,
    initial_temp: [],
    saved_temp: [],
    scripts: %{},
    after_suite: [],
    units: [],
    edited: %{},
    tests: %{},
    in_memory: %{}
  ]

  @type t :: %__MODULE__{}

  @max_teardown_ms 30_000

  @doc "Starts the project, unless it is running."
  @spec start(t, [Watchdog.option()]) :: {:ok | Watchdog.stop(), t}
  def start(state, options \\ [])

  def start(%{after_start: nil, project: project} = state, options) do
    state = %{state | scripts: Scripts.forget(state.scripts, Project.tests(project))}
    boot = fn -> Boot.run(project, state.setup, fn -> repeat_loads(state) end, options) end

    case Compiler.unoptimised(boot) do
      {:ok, {settings, after_suite}} ->
        after_start = Snapshot.take(state.before_start)
        state = put_in(state.setup.undone?, false)
        {:ok, %{state | settings: settings, after_suite: after_suite, after_start: after_start}}

      stop ->
        {stop, stop(state, :kill)}
    end
  end

  def start(state, _options), do: {:ok, state}

  defp repeat_loads(%{plan: %{loading_has_effects?: true}} = state) do
    for app <- state.project.apps,
        do: File.cd!(app.dir, fn -> Enum.each(app.tests, &Code.compile_file/1) end)

    Boot.clear_queue()
  end

  defp repeat_loads(_state), do: :ok

  @doc """
  Runs the callbacks that follow the suite, and returns how they ended. They may take down what
  tests need, so the project is stopped afterwards. `stats` is what ExUnit would hand them.
  """
  @spec tear_down(t, map, [Watchdog.option()]) :: {{:ok, term} | Watchdog.stop(), t}
  def tear_down(%{after_suite: []} = state, _stats, _options), do: {{:ok, nil}, state}

  def tear_down(state, stats, options) do
    {{ending, _}, effects} =
      Effects.traced(fn ->
        {Watchdog.run(fn -> Teardown.run(state.after_suite, stats) end, options),
         Effects.drain(state.project.tree)}
      end)

    state = put_in(state.setup.undone?, :outside in effects)
    how = if is_tuple(ending), do: :graceful, else: :kill
    state = stop(%{state | after_suite: []}, how)
    # A mocking library's callback may leave modules unloaded or replaced.
    BeamFiles.load(state, Enum.reject(state.in_memory, &Compiler.loaded?/1))
    {ending, state}
  end

  @spec stop(t, :graceful | :kill) :: t
  def stop(%{after_suite: [_ | _]} = state, :graceful),
    do: state |> tear_down(Teardown.stats(0, 0), deadline: @max_teardown_ms) |> elem(1)

  def stop(state, how) do
    Snapshot.return_to(state.before_start, how)
    if how == :kill, do: Boot.clear_queue()
    %{state | after_start: nil, after_suite: []}
  end

  @doc "Puts back the files that were made once, before the project first started."
  @spec restore_files(t) :: :ok
  def restore_files(%{setup: nil}), do: :ok
  def restore_files(state), do: SavedFiles.restore(state.setup.files ++ state.saved_temp)

  @doc "Undoes what tests left. It stops the project if restoring global values is not enough."
  @spec clean_up(t) :: t
  def clean_up(%{after_start: nil} = state), do: state

  def clean_up(state) do
    # kalku removes the files that starting wrote, so only another start brings them back.
    if not state.plan.start_writes? and Snapshot.clean_up(state.after_start),
      do: state,
      else: stop(state, :graceful)
  end
end
