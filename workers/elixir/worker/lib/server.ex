defmodule Kalku.Server do
  @moduledoc "The worker's entry point: one request at a time, each with its reply."

  alias Kalku.{
    Baseline,
    Build,
    Cast,
    Failure,
    Plain,
    Project,
    Sites,
    State,
    Update,
    Watchdog,
    Wire,
    Witness
  }

  alias Kalku.Baseline.Summary
  alias Kalku.Project.{Folders, Graph}
  alias Kalku.Run.SavedFiles

  @capabilities ~w(reset reload update adopt plain witness skip together)
  @spells ~w(arm compare connect negate literal call arithmetic return await supervise)

  @spec main() :: no_return
  def main do
    # Mix may take this folder off the code path.
    folder = Path.dirname(:code.which(__MODULE__))
    modules = for file <- File.ls!(folder), do: file |> Path.rootname() |> String.to_atom()
    :ok = :code.ensure_modules_loaded(modules)
    Watchdog.start()
    Kalku.Run.Proxy.start()
    Wire.open()
    serve(%State{})
  end

  defp serve(state) do
    receive do
      {:request, %{"type" => "abort"}} ->
        serve(state)

      {:request, %{"type" => type} = message} when type in ["suite", "test"] ->
        serve(%{state | baseline: Summary.add(state.baseline, message)})

      {:request, request} ->
        request |> answer(state) |> serve()

      _left_by_a_test ->
        serve(state)
    end
  end

  defp answer(request, state) do
    if request["type"] in ~w(build baseline cast witness reset reload),
      do: State.restore_files(state)

    {type, fields, state} = handle(request["type"], request, state)
    Wire.write(type, fields)
    state
  catch
    :error, %Failure{message: message} ->
      refuse(message, state)

    kind, reason ->
      refuse(
        "the Elixir worker failed\n" <> Exception.format(kind, reason, __STACKTRACE__),
        state
      )
  end

  defp refuse(message, state) do
    Wire.write(:error, message: message)
    # After a failure in mid-cast, what is loaded is unknown; kalku starts another worker.
    if state.plan, do: System.halt(1), else: state
  end

  defp handle("hello", hello, state) do
    {:ready, [version: 1, language: "elixir", capabilities: @capabilities, spells: @spells],
     %{state | hello: hello, initial_temp: SavedFiles.temp_names()}}
  end

  defp handle("prepare", request, %{hello: hello} = state) do
    project = Project.open(hello)
    files = request["files"] || []

    project =
      if files == [] or Enum.any?(files, &(Path.extname(&1) == ".ex")),
        do: Project.load(project, hello),
        else: Project.describe(project)

    state = %{state | project: project}
    {:prepared, prepared(state), state}
  end

  defp handle("update", request, state) do
    state = Update.run(state, request["edited"] || [], request["before"])
    {:prepared, prepared(state), state}
  end

  defp handle("sites", request, state) do
    found = Sites.find(state.project, request["files"] || [], request["spells"] || [])
    {:sites, found, %{state | units: found.units}}
  end

  defp handle("build", request, state) do
    units = if request["units"], do: state.units, else: []
    {:built, [], Build.run(state, request["sites"] || [], units)}
  end

  defp handle("baseline", request, state) do
    {traced?, state} = Baseline.run(state, request["skip"] || [])
    {:baseline, [traced: traced?], state}
  end

  # The project is stopped, since it may hold a port, a database or a node's name that the commands need.
  defp handle("plain", request, state) do
    stopped = State.stop(state, :graceful)
    Node.stop()
    {:plain, Plain.commands(state, request), stopped}
  end

  defp handle("adopt", _request, state), do: {:adopt, [], state}

  defp handle("cast", request, state) do
    {reply, state} = Cast.run(state, request)
    {:cast, reply, state}
  end

  defp handle("witness", request, state) do
    {reply, state} = Witness.run(state, request)
    {:witness, reply, state}
  end

  defp handle(type, _request, state) when type in ["reset", "reload"] do
    state = State.stop(state, :kill)

    # A start that writes files is left to the next cast, since kalku may yet remove them.
    case if(state.plan.start_writes?, do: {:ok, state}, else: State.start(state)) do
      {:ok, state} -> {type, [], state}
      {{:raised, message}, _} -> raise Failure, "the project does not start again\n#{message}"
    end
  end

  defp handle(type, _request, _state),
    do: raise(Failure, "the Elixir worker has no request #{inspect(type)}")

  defp prepared(%{project: %{compiled?: false}}), do: [toolchain: toolchain()]

  defp prepared(state) do
    apps = for app <- [:elixir, :kernel], do: Application.app_dir(app, "ebin/#{app}.app")

    [
      toolchain: toolchain(),
      fingerprint: "#{toolchain()} #{Project.locked_versions()}",
      outside: apps ++ Folders.outside_files(state.hello, Graph.resources()),
      outside_trees: state.project.outside_trees
    ]
  end

  defp toolchain, do: "Elixir #{System.version()} (OTP #{System.otp_release()})"
end
