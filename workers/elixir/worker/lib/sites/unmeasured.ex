defmodule Kalku.Sites.Unmeasured do
  @moduledoc "The entries of `skipped` for code that has something to change, but cannot be cast."

  alias Kalku.{Files, Project}
  alias Kalku.Sites.{Source, Span, Template, Walk}

  @template %{reason: "template", detail: "kalku does not change the code in a template"}
  @template_endings ~w(.eex .heex .leex)
  @template_sigils [:sigil_H, :sigil_L, :sigil_E, :sigil_e, :sigil_F]

  @doc "One entry for each edit that no noise rule covers."
  @spec edits([Walk.found()], String.t()) :: [map]
  def edits(found, file) do
    for {{_, {start, _}, _}, %{noise: nil, unmeasured: why}} <- found,
        uniq: true,
        do: entry(why, file, {start, start + 1})
  end

  @doc "The entries for the templates that a source file holds in sigils."
  @spec sigils(Source.t(), String.t()) :: [map]
  def sigils(source, file) do
    for {sigil, meta, _} = node when sigil in @template_sigils <- Macro.prewalker(source.ast),
        meta[:delimiter],
        {start, _} = range = Span.of(node, source),
        {first, last} <-
          Template.logic(Source.slice(source, range), sigil in [:sigil_H, :sigil_F]),
        do: entry(@template, file, {start + first, start + last})
  end

  @doc "The entries for a file that Mix does not compile for the tests."
  @spec unbuilt(Project.t(), String.t(), binary, [String.t()]) :: [map]
  def unbuilt(project, file, text, spells) do
    path = Path.join(project.tree, file)
    owner = owner(path, project)
    in_owner = Path.relative_to(path, owner)

    cond do
      setting?(in_owner) or (nested?(project, owner) and String.starts_with?(in_owner, "test/")) ->
        []

      Path.extname(file) in @template_endings ->
        for range <- Template.logic(text, Path.extname(file) == ".heex"),
            do: entry(@template, file, range)

      true ->
        script(text, file, why_unbuilt(project, owner, in_owner), spells)
    end
  end

  # The folder of the nearest Mix project, which may be nested in the one that is tested.
  defp owner(path, project) do
    folder = Path.dirname(path)

    cond do
      folder == project.dir or not Files.inside?(folder, project.dir) -> project.dir
      File.regular?(Path.join(folder, "mix.exs")) -> folder
      true -> owner(folder, project)
    end
  end

  defp nested?(project, owner),
    do: owner != project.dir and owner not in Enum.map(project.apps, & &1.dir)

  defp setting?(file) do
    name = Path.basename(file)
    script? = Path.extname(file) == ".exs"

    script? and
      (name in ~w(mix.exs test_helper.exs) or String.starts_with?(name, ".") or
         String.starts_with?(file, ["config/", "rel/"]))
  end

  defp why_unbuilt(project, owner, file) do
    folder = if Path.dirname(file) == ".", do: file, else: hd(Path.split(file))

    cond do
      nested?(project, owner) ->
        name = Path.relative_to(owner, project.tree)
        %{reason: "not built here", detail: "#{name} is a Mix project of its own, inside another"}

      Path.extname(file) == ".exs" ->
        %{reason: "not built here", detail: "Mix does not compile a script"}

      true ->
        %{
          reason: "not built here",
          detail: "it is outside the elixirc_paths of the test environment",
          fix: ~s(add "#{folder}" to elixirc_paths in mix.exs)
        }
    end
  end

  # A file that nothing compiles need not parse: it may be a code generator's template.
  defp script(text, file, why, spells) do
    found = Walk.file(Source.parse(text, file), spells)
    edits(for({edit, scope} <- found, do: {edit, %{scope | unmeasured: why}}), file)
  rescue
    _ -> [Map.put(why, :file, file)]
  end

  defp entry(why, file, {start, stop}), do: Map.merge(why, %{file: file, start: start, end: stop})
end
