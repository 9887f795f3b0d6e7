defmodule Kalku.Session do
  @moduledoc """
  All that the worker holds between requests, and the starting and stopping of the project.

  `world` is the VM as it was when the project had just started, or `nil` while it is stopped;
  `bare` is the VM before that. `resident` are the modules that are loaded from memory.
  `edited` has the modules of the files that have changed since Mix compiled them.
  `foreign_temp` names what `TMPDIR` held before the worker started, and `saved_temp` is what
  configuring and compiling put there.
  """

  alias Kalku.{Compiler, Project, Store, Watch}
  alias Kalku.Run.{Boot, Effects, SavedFiles, Scripts, Teardown, World}

  defstruct [
    :hello,
    :project,
    :plan,
    :graph,
    :setup,
    :bare,
    :world,
    :settings,
    :facts,
    foreign_temp: [],
    saved_temp: [],
    scripts: %{},
    after_suite: [],
    units: [],
    edited: %{},
    tests: %{},
    resident: %{}
  ]

  @type t :: %__MODULE__{}

  @max_teardown_ms 30_000

  @doc "Starts the project, unless it runs and is as it was when it started."
  @spec start(t, [Watch.option()]) :: {:ok | Watch.stop(), t}
  def start(session, options \\ [])

  def start(%{world: nil, project: project} = session, options) do
    session = %{session | scripts: Scripts.forget(session.scripts, Project.tests(project))}
    boot = fn -> Boot.run(project, session.setup, fn -> repeat_loads(session) end, options) end

    case Compiler.quickly(boot) do
      {:ok, {settings, after_suite}} ->
        world = World.take(session.bare)
        session = put_in(session.setup.undone?, false)
        {:ok, %{session | settings: settings, after_suite: after_suite, world: world}}

      stop ->
        {stop, stop(session, :at_once)}
    end
  end

  def start(session, _options), do: {:ok, session}

  defp repeat_loads(%{plan: %{loading_acts?: true}} = session) do
    for app <- session.project.apps,
        do: File.cd!(app.dir, fn -> Enum.each(app.tests, &Code.compile_file/1) end)

    Boot.clear_queue()
  end

  defp repeat_loads(_session), do: :ok

  @doc """
  Runs the callbacks that follow the suite, and returns how they ended. They may take down what
  tests need, so the project is stopped afterwards. `stats` is what ExUnit would hand them.
  """
  @spec tear_down(t, map, [Watch.option()]) :: {{:ok, term} | Watch.stop(), t}
  def tear_down(%{after_suite: []} = session, _stats, _options), do: {{:ok, nil}, session}

  def tear_down(session, stats, options) do
    {{ending, _}, effects} =
      Effects.traced(fn ->
        {Watch.run(fn -> Teardown.run(session.after_suite, stats) end, options),
         Effects.drain(session.project.tree)}
      end)

    session = put_in(session.setup.undone?, :outside in effects)
    manner = if is_tuple(ending), do: :gently, else: :at_once
    session = stop(%{session | after_suite: []}, manner)
    # A mocking library's callback puts back the module that is on disk.
    Compiler.load(Enum.reject(session.resident, &Compiler.loaded?/1))
    {ending, session}
  end

  @spec stop(t, :gently | :at_once) :: t
  def stop(%{after_suite: [_ | _]} = session, :gently),
    do: session |> tear_down(Teardown.stats(0, 0), deadline: @max_teardown_ms) |> elem(1)

  def stop(session, manner) do
    World.return_to(session.bare, manner)
    if manner == :at_once, do: Boot.clear_queue()
    %{session | world: nil, after_suite: []}
  end

  @doc "Puts back the files that were made once, before the project first started."
  @spec restore_files(t) :: :ok
  def restore_files(%{setup: nil}), do: :ok
  def restore_files(session), do: SavedFiles.restore(session.setup.files ++ session.saved_temp)

  @doc "Undoes what tests left, by stopping the project if nothing less will do."
  @spec tidy(t) :: t
  def tidy(%{world: nil} = session), do: session

  def tidy(session) do
    # kalku removes the files that starting wrote, so only another start brings them back.
    if not session.plan.start_writes? and World.tidy(session.world),
      do: session,
      else: stop(session, :gently)
  end

  @doc "Leaves a term for the other workers."
  @spec share(t, atom, term) :: :ok
  def share(session, name, term), do: Store.write(shared_path(session, name), term)

  @spec shared(t, atom) :: term
  def shared(session, name) do
    {:ok, term} = Store.read(shared_path(session, name))
    term
  end

  defp shared_path(session, name), do: Path.join(session.hello["shared"], "elixir-#{name}")
end
