defmodule Kalku.Session do
  @moduledoc """
  All that the worker holds between requests, and the starting and stopping of the project.

  `world` is the VM as it was when the project had just started, or `nil` while it is stopped;
  `bare` is the VM before that. `resident` are the modules that are loaded from memory.
  `edited` has the modules of the files that have changed since Mix compiled them.
  """

  alias Kalku.{Compiler, Watch}
  alias Kalku.Run.{Boot, World}

  defstruct [
    :hello,
    :project,
    :plan,
    :graph,
    :bare,
    :world,
    :settings,
    :facts,
    units: [],
    edited: %{},
    tests: %{},
    resident: %{}
  ]

  @type t :: %__MODULE__{}

  @doc "Starts the project, unless it runs and is as it was when it started."
  @spec start(t, [Watch.option()]) :: {:ok | Watch.stop(), t}
  def start(session, options \\ [])

  def start(%{world: nil} = session, options) do
    Compiler.quickly(fn -> Boot.run(session.project, fn -> repeat_loads(session) end, options) end)
    |> case do
      {:ok, settings} -> {:ok, %{session | settings: settings, world: World.take(session.bare)}}
      stop -> {stop, stop(session, :at_once)}
    end
  end

  def start(session, _options), do: {:ok, session}

  defp repeat_loads(%{plan: %{loading_acts?: true}} = session) do
    for app <- session.project.apps,
        do: File.cd!(app.dir, fn -> Enum.each(app.tests, &Code.compile_file/1) end)

    Boot.clear_queue()
  end

  defp repeat_loads(_session), do: :ok

  @spec stop(t, :gently | :at_once) :: t
  def stop(session, manner) do
    World.return_to(session.bare, manner)
    if manner == :at_once, do: Boot.clear_queue()
    %{session | world: nil}
  end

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
  def share(session, name, term),
    do: File.write!(shared_path(session, name), :erlang.term_to_binary(term))

  @spec shared(t, atom) :: term
  def shared(session, name),
    do: session |> shared_path(name) |> File.read!() |> :erlang.binary_to_term()

  defp shared_path(session, name), do: Path.join(session.hello["shared"], "elixir-#{name}")
end
