defmodule Kalku.Build do
  @moduledoc """
  Answers `build`: weaves the sites in, starts the project and loads its tests.

  On the way, the switches show which sites run in the compiler and which as the project starts.
  Those that run in the compiler cannot be switched afterwards, and join the ones never woven.
  """

  alias Kalku.{Compiler, Failure, Files, Project, Session, Switch}
  alias Kalku.Build.Sources
  alias Kalku.Cast.Rebuild
  alias Kalku.Project.{Dependents, Graph}
  alias Kalku.Run.{Boot, Effects, SavedFiles, Setup, Teardown, Values, World}

  @spec run(Session.t(), [map], [map]) :: Session.t()
  def run(session, sites, units) do
    session = if session.bare, do: session, else: begin(session)
    session = %{session | graph: Dependents.new(Graph.edges())}
    if session.hello["lead"], do: lead(session, sites, units), else: follow(session, sites)
  end

  defp begin(session) do
    Compiler.configure()
    Switch.install(0)
    # A worker that was killed in mid-cast had the same scratch folder.
    Rebuild.forget(session)
    setup = Setup.run(session.project, stamp(session))
    {:ok, _} = Application.ensure_all_started(:ex_unit)
    %{session | setup: setup, bare: World.take()}
  end

  defp stamp(session), do: Path.join(session.hello["scratch"], "stamp")

  # The start of a unit is woven like a site that is never switched on.
  defp lead(session, sites, units) do
    entries =
      for {unit, key} <- Enum.with_index(units, length(sites) + 1),
          do: %{"key" => key, "file" => unit.file, "data" => unit.data}

    Switch.install(length(sites) + length(entries))
    weavable = Enum.filter(sites ++ entries, & &1["data"])
    session = Effects.traced(fn -> attempt(session, sites, weavable) end)
    session = put_in(session.plan[:entries], entries)
    Session.share(session, :build, {session.plan, Graph.export()})
    session
  end

  # What a template expands to cannot be known from its text, so its switches may not fit.
  defp attempt(session, sites, weavable) do
    assemble(session, sites, weavable)
  rescue
    failure in Failure ->
      {templates, others} = Enum.split_with(weavable, & &1["data"]["template"])
      if templates == [], do: reraise(failure, __STACKTRACE__)
      Code.unrequire_files(Code.required_files())
      session |> Session.stop(:at_once) |> attempt(sites, others)
  end

  defp assemble(%{project: project} = session, sites, weavable) do
    Switch.drain()

    volatile = Enum.filter(Graph.volatile(), &(Project.role(project, &1) == :source))
    files = Map.new(Map.keys(session.edited) ++ volatile, &{&1, []})
    files = Map.merge(files, by_file(project, sites, weavable))

    {sources_us, {modules, woven}} =
      :timer.tc(Sources, :compile, [session, files, :with_dependents])

    in_compiler = Switch.drain()
    session = save_temp(session)

    {start_us, session, start_effects} =
      observed(session, fn -> Graph.traced(fn -> started(session) end) end)

    at_start = Switch.drain()
    before = lasting_state()
    kept = kept_tests(session, Map.keys(files))

    {tests_us, test_modules, loading_effects} =
      observed(session, fn -> Graph.traced(fn -> require_tests(project, kept) end) end)

    after_suite = Teardown.take()
    session = %{session | after_suite: after_suite ++ session.after_suite}
    loading_writes? = :writes in loading_effects
    modules = modules |> Map.merge(kept) |> Map.merge(test_modules)

    plan = %{
      sites: length(sites),
      compile_us: %{
        ".ex" => sources_us,
        ".exs" => max(tests_us, session.plan[:compile_us][".exs"] || 0)
      },
      modules:
        Map.new(modules, fn {file, list} -> {Path.relative_to(file, project.tree), list} end),
      anchored:
        for(
          {file, list} <- modules,
          Enum.any?(list, &Graph.anchored?(elem(&1, 1), file)),
          do: Path.relative_to(file, project.tree)
        ),
      switched: MapSet.new(woven -- (Map.keys(in_compiler) ++ Map.keys(Switch.drain()))),
      at_start: MapSet.new(Map.keys(at_start)),
      start_us: start_us + tests_us,
      start_outside?:
        :outside in start_effects or (loading_writes? and :outside in loading_effects),
      start_writes?: :writes in start_effects or loading_writes?,
      loading_acts?: loading_writes? or after_suite != [] or lasting_state() != before
    }

    finish(%{session | plan: plan}, modules)
  end

  # Returns the time, result and effects of a function. No trace shows what a program writes.
  defp observed(%{project: project} = session, fun) do
    File.write!(stamp(session), "")
    Effects.drain(project.tree)
    {microseconds, result} = :timer.tc(fun)
    effects = Effects.drain(project.tree)

    written? =
      :outside in effects and
        Files.changed_since(stamp(session), [project.tree, System.tmp_dir!()]) != []

    {microseconds, result, if(written?, do: [:writes | effects], else: effects)}
  end

  defp save_temp(session),
    do: %{session | saved_temp: SavedFiles.take_temp(session.foreign_temp)}

  # A module that has the lead's paths in it is compiled again, so that trees are never shared.
  defp follow(%{project: project} = session, sites) do
    {plan, facts} = Session.shared(session, :build)
    Switch.install(plan.sites + length(plan.entries))
    Graph.merge(facts)
    modules = Map.new(plan.modules, fn {file, list} -> {Path.join(project.tree, file), list} end)
    modules |> Map.values() |> Enum.each(&Compiler.load/1)

    anchored =
      Enum.uniq(Enum.map(plan.anchored, &Path.join(project.tree, &1)) ++ Graph.anchored())

    {scripts, sources} = Enum.split_with(anchored, &(Path.extname(&1) == ".exs"))
    own = by_file(project, [], Enum.filter(sites ++ plan.entries, & &1["data"]))

    {recompiled, _} =
      Sources.compile(session, Map.new(sources, &{&1, Map.get(own, &1, [])}), :alone)

    session = save_temp(session)
    temp_names = SavedFiles.temp_names()
    session = started(%{session | plan: plan})
    tests = Enum.filter(Project.tests(project), &(&1 in scripts))
    {reloaded, _} = Sources.compile(session, Map.new(tests, &{&1, []}), :alone)
    session = finish(session, modules |> Map.merge(recompiled) |> Map.merge(reloaded))

    # The first cast may start the project again, and must not meet the files of this start.
    if plan.start_writes?,
      do: tap(Session.stop(session, :gently), fn _ -> SavedFiles.prune_temp(temp_names) end),
      else: session
  end

  defp finish(%{project: project} = session, modules) do
    Boot.clear_queue()

    tests =
      for app <- project.apps,
          file <- app.tests,
          {module, _} <- Map.get(modules, file, []),
          function_exported?(module, :__ex_unit__, 0),
          test <- module.__ex_unit__().tests,
          into: %{} do
        {"#{inspect(module)}: #{test.name}",
         %{app: app.name, file: file, module: module, name: test.name, line: test.tags.line}}
      end

    resident = modules |> Map.values() |> Enum.concat() |> Map.new()

    %{
      session
      | tests: tests,
        resident: resident,
        graph: Dependents.new(Graph.edges()),
        world: World.take(session.bare)
    }
  end

  defp by_file(project, sites, weavable) do
    path = &Path.join(project.tree, &1["file"])
    templates = for site <- sites, site["data"]["template"], into: %{}, do: {path.(site), []}
    Map.merge(templates, Enum.group_by(weavable, path))
  end

  defp started(session) do
    case Session.start(session) do
      {:ok, session} ->
        session

      {{:raised, message}, _} ->
        raise Failure, "the tests cannot start; make `mix test` pass first\n#{message}"
    end
  end

  defp lasting_state do
    {Map.take(Values.read(), [:env, :os]), Enum.sort(Enum.filter(:ets.all(), &is_atom/1)),
     Enum.sort(Process.registered())}
  end

  # The test files of an earlier build whose compiling can run none of these files.
  defp kept_tests(%{plan: nil}, _files), do: %{}

  defp kept_tests(%{project: project} = session, files) do
    stale = Dependents.compile_time(session.graph, files)

    for file <- Project.tests(project) -- stale,
        modules = session.plan.modules[Path.relative_to(file, project.tree)],
        into: %{},
        do: {file, modules}
  end

  defp require_tests(project, kept) do
    found = :ets.new(:modules, [:public, :duplicate_bag])
    options = [each_module: &:ets.insert(found, {&1, {&2, &3}}), return_diagnostics: true]

    for app <- project.apps do
      files = app.tests -- Map.keys(kept)
      Code.unrequire_files(files)

      require = fn ->
        Compiler.quickly(fn -> Kernel.ParallelCompiler.require(files, options) end)
      end

      with {:error, errors, _} <- Project.within(project, app, require) do
        raise Failure,
              "the tests cannot be loaded; make `mix test` pass first\n#{Failure.diagnostics(errors)}"
      end
    end

    modules = Enum.group_by(:ets.tab2list(found), &elem(&1, 0), &elem(&1, 1))
    :ets.delete(found)
    modules
  end
end
