defmodule Kalku.Server do
  @moduledoc "The worker's entry point: one request at a time, each with its reply."

  alias Kalku.{Baseline, Build, Cast, Failure, Project, Session, Sites, Update, Watch, Wire}
  alias Kalku.Project.{Folders, Graph}
  alias Kalku.Run.SavedFiles

  @spec main() :: no_return
  def main do
    # Mix may take this folder off the code path.
    folder = Path.dirname(:code.which(__MODULE__))
    modules = for file <- File.ls!(folder), do: file |> Path.rootname() |> String.to_atom()
    :ok = :code.ensure_modules_loaded(modules)
    Watch.start()
    Kalku.Run.Proxy.start()
    Wire.open()
    serve(%Session{})
  end

  defp serve(session) do
    receive do
      {:request, %{"type" => "abort"}} -> serve(session)
      {:request, request} -> request |> answer(session) |> serve()
      _left_by_a_test -> serve(session)
    end
  end

  defp answer(request, session) do
    if request["type"] in ~w(build baseline cast reset reload), do: Session.restore_files(session)
    {type, fields, session} = handle(request["type"], request, session)
    Wire.tell(type, fields)
    session
  catch
    :error, %Failure{message: message} ->
      refuse(message, session)

    kind, reason ->
      refuse(
        "the Elixir worker failed\n" <> Exception.format(kind, reason, __STACKTRACE__),
        session
      )
  end

  defp refuse(message, session) do
    Wire.tell(:error, message: message)
    # After a failure in mid-cast, what is loaded is unknown; kalku starts another worker.
    if session.plan, do: System.halt(1), else: session
  end

  defp handle("hello", hello, session) do
    {:ready, [version: 1, language: "elixir", capabilities: ["reset", "reload", "update"]],
     %{session | hello: hello, foreign_temp: SavedFiles.temp_names()}}
  end

  defp handle("prepare", request, %{hello: hello} = session) do
    project = Project.open(hello)
    files = request["files"] || []

    project =
      if files == [] or Enum.any?(files, &(Path.extname(&1) == ".ex")),
        do: Project.load(project, hello),
        else: Project.describe(project)

    session = %{session | project: project}
    {:prepared, prepared(session), session}
  end

  defp handle("update", request, session) do
    session = Update.run(session, request["edited"] || [], request["before"])
    {:prepared, prepared(session), session}
  end

  defp handle("sites", request, session) do
    found = Sites.find(session.project, request["files"] || [], request["spells"] || [])
    {:sites, found, %{session | units: found.units}}
  end

  defp handle("build", request, session) do
    units = if request["units"], do: session.units, else: []
    {:built, [], Build.run(session, request["sites"] || [], units)}
  end

  defp handle("baseline", _request, session), do: {:baseline, [], Baseline.run(session)}

  defp handle("cast", request, session) do
    {reply, session} = Cast.run(session, request)
    {:cast, reply, session}
  end

  defp handle(type, _request, session) when type in ["reset", "reload"] do
    session = Session.stop(session, :at_once)

    # A start that writes files is left to the next cast, since kalku may yet remove them.
    case if(session.plan.start_writes?, do: {:ok, session}, else: Session.start(session)) do
      {:ok, session} -> {type, [], session}
      {{:raised, message}, _} -> raise Failure, "the project does not start again\n#{message}"
    end
  end

  defp handle(type, _request, _session),
    do: raise(Failure, "the Elixir worker has no request #{inspect(type)}")

  defp prepared(%{project: %{compiled?: false}}), do: [toolchain: toolchain()]

  defp prepared(session) do
    apps = for app <- [:elixir, :kernel], do: Application.app_dir(app, "ebin/#{app}.app")

    [
      toolchain: toolchain(),
      fingerprint: "#{toolchain()} #{Project.locked_versions()}",
      outside: apps ++ Folders.outside_files(session.hello, Graph.resources()),
      outside_trees: session.project.outside_trees
    ]
  end

  defp toolchain, do: "Elixir #{System.version()} (OTP #{System.otp_release()})"
end
