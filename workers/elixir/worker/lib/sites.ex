defmodule Kalku.Sites do
  @moduledoc "Answers `sites`: every place in some files where the spells asked for can be cast."

  alias Kalku.Project
  alias Kalku.Sites.{Scope, Source, Units, Walk}

  @spec find(Project.t(), [String.t()], [String.t()]) :: map
  def find(project, files, spells) do
    results = files |> Task.async_stream(&survey(project, &1, spells), timeout: :infinity)
    results = for {:ok, result} <- results, do: result

    %{
      sites: for({:sites, sites, _} <- results, site <- sites, do: site),
      units: for({:sites, _, units} <- results, unit <- units, do: unit),
      skipped: for({:skipped, file, reason} <- results, do: %{file: file, reason: reason})
    }
  end

  defp survey(project, file, spells) do
    path = Path.join(project.tree, file)
    text = File.read!(path)

    case Project.role(project, path) do
      :test ->
        {:sites, [], []}

      :unbuilt ->
        {:skipped, file, "not built here"}

      :source ->
        if generated?(text),
          do: {:skipped, file, "generated"},
          else: in_source(Source.parse(text, file), file, spells)
    end
  end

  defp generated?(text) do
    [comments] = Regex.run(~r/\A(?:\s*#[^\n]*)*/, text)
    comments =~ ~r/@generated|generated.*do not (edit|modify)/is
  end

  defp in_source(source, file, spells),
    do: {:sites, sites(source, file, spells), Units.of(source, file)}

  defp sites(source, file, spells) do
    for {{spell, {start, stop}, replacement}, scope} <- Walk.file(source),
        Atom.to_string(spell) in spells,
        replacement = grammatical(scope, {start, stop}, replacement) do
      %{
        file: file,
        start: start,
        end: stop,
        replacement: replacement,
        spell: spell,
        enclosing: Scope.enclosing(scope),
        statement: Tuple.to_list(scope.statement || {start, stop}),
        noise: scope.noise,
        calls: scope.calls,
        data: scope.region
      }
    end
  end

  # A replacement can fuse with what stands before it: `&f(&1)` must not become `&&1`.
  defp grammatical(scope, range, replacement) do
    Enum.find([replacement, "(#{replacement})"], fn candidate ->
      patched = Source.patch(scope.source.text, scope.form, range, candidate)
      match?({:ok, _}, Code.string_to_quoted(patched, Source.quiet()))
    end)
  end
end
