defmodule Kalku.Sites do
  @moduledoc "Answers `sites`: every place in some files where the spells asked for can be cast."

  alias Kalku.Project
  alias Kalku.Sites.{Scope, Source, Units, Unmeasured, Walk}

  @spec find(Project.t(), [String.t()], [String.t()]) :: map
  def find(project, files, spells) do
    results = files |> Task.async_stream(&in_file(project, &1, spells), timeout: :infinity)
    results = for {:ok, result} <- results, do: result

    for key <- [:sites, :units, :skipped],
        into: %{},
        do: {key, Enum.flat_map(results, &Map.get(&1, key, []))}
  end

  defp in_file(project, file, spells) do
    path = Path.join(project.tree, file)
    text = File.read!(path)
    role = Project.role(project, path)

    cond do
      role == :test -> %{}
      role == :dependency -> %{skipped: [%{file: file, reason: "vendored"}]}
      generated?(text) -> %{skipped: [%{file: file, reason: "generated"}]}
      role == :unbuilt -> %{skipped: Unmeasured.unbuilt(project, file, text, spells)}
      role == :source -> in_source(Source.parse(text, file), file, spells)
    end
  end

  defp generated?(text) do
    [comments] = Regex.run(~r/\A(?:\s*#[^\n]*)*/, text)
    comments =~ ~r/@generated|generated.*do not (edit|modify)/is
  end

  defp in_source(source, file, spells) do
    {measured, unmeasured} =
      source |> Walk.file(spells) |> Enum.split_with(fn {_, scope} -> scope.unmeasured == nil end)

    %{
      sites: sites(measured ++ unmeasured, file),
      units: Units.of(source, file),
      skipped: Unmeasured.edits(unmeasured, file) ++ Unmeasured.sigils(source, file)
    }
  end

  defp sites(edits, file) do
    for {{spell, {start, stop}, replacement}, scope} <- edits,
        replacement = parseable(scope, {start, stop}, replacement) do
      %{
        file: file,
        start: start,
        end: stop,
        replacement: replacement,
        spell: spell,
        enclosing: Scope.enclosing(scope),
        statement: Tuple.to_list(scope.statement || {start, stop}),
        declaration: scope.declaration && Tuple.to_list(scope.declaration),
        same_as: scope.same_as && Tuple.to_list(scope.same_as),
        noise: scope.noise,
        calls: scope.calls,
        reserved: scope.unmeasured != nil,
        data: scope.region
      }
    end
  end

  # A replacement can fuse with what stands before it: `&f(&1)` must not become `&&1`.
  defp parseable(scope, range, replacement) do
    Enum.find([replacement, "(#{replacement})"], fn candidate ->
      patched = Source.patch(scope.source.text, scope.form, range, candidate)
      match?({:ok, _}, Code.string_to_quoted(patched, Source.quiet()))
    end)
  end
end
