defmodule Kalku.Plain do
  @moduledoc """
  Answers `plain` with commands that compile and test the files on disk in a fresh VM.

  They run Mix's own tasks through `main/2`, since the command line of `mix test` can neither name
  exact tests nor leave out the checks that the `test` alias has after them.
  """

  alias Kalku.{Project, State, Store}
  alias Kalku.Project.TestCommand

  @spec commands(State.t(), map) :: keyword
  def commands(state, request) do
    {files, ids} = choose(state, request)
    job = %{hello: state.hello, files: files, ids: ids}
    path = Path.join(state.hello["scratch"], "plain-#{System.unique_integer([:positive])}")
    Store.write(path, job)

    command = fn step ->
      [System.find_executable("elixir"), "--erl", "+fnu", "-pa", ebin()] ++
        ["-e", "Kalku.Plain.main(:#{step}, #{inspect(path)})"]
    end

    [
      dir: ".",
      env: ["PATH=#{System.get_env("PATH")}"],
      build: command.(:build),
      test: command.(:test),
      coarse_clock: true
    ]
  end

  defp ebin, do: Path.dirname(:code.which(__MODULE__))

  # Returns the test files, or none for all, and ExUnit's ids of the tests, or `nil` for all.
  defp choose(_state, %{"offered" => %{"file" => file}}), do: {[file], nil}

  defp choose(state, request) do
    {only, skip} = {request["only"] || [], request["skip"] || []}
    chosen = if only == [], do: state.tests, else: Map.take(state.tests, only)
    chosen = chosen |> Map.drop(skip) |> Map.values()
    files = for test <- chosen, uniq: true, do: Path.relative_to(test.file, state.project.tree)

    {if(only == [], do: [], else: files),
     if(only ++ skip != [], do: MapSet.new(chosen, &{&1.module, &1.name}))}
  end

  @doc "Runs in the fresh VM, from the root of a copy of the repository."
  @spec main(:build | :test, Path.t()) :: term
  def main(step, path) do
    {:ok, %{hello: hello} = job} = Store.read(path)
    project = Project.open(%{hello | "tree" => File.cwd!(), "lead" => false})
    Mix.Task.run("loadconfig")
    Mix.Task.run("compile", ["--no-warnings-as-errors"])

    if step == :test do
      command = TestCommand.read(hello["settings"]["test_args"] || [])
      aliases = Keyword.put(Mix.Project.config()[:aliases], :test, command.steps ++ ["test"])
      Mix.ProjectStack.merge_config(aliases: aliases)
      if job.ids, do: Application.put_env(:ex_unit, :only_test_ids, job.ids, persistent: true)
      files = for file <- job.files, do: Path.relative_to_cwd(Path.join(project.tree, file))
      Mix.Task.run("test", ~w(--seed 0 --max-failures 1) ++ command.args ++ files)
    end
  end
end
