defmodule Kalku.Project.Neighbours do
  @moduledoc """
  A path in `mix.exs` that leaves the repository, such as that of `{:rates, path: "../rates"}`,
  leads nowhere from a copy. This makes it lead to where it does from the user's checkout.
  """

  alias Kalku.Files

  # The start of a string, up to its end or an interpolation. Mix writes to the paths that are left out.
  @upward ~S'(?<!lockfile: |build_path: |deps_path: )"((?:\.\./)+[^"#\\\n]*)'

  @doc "Edits the copy's `mix.exs` files. They keep their times, or Mix would compile all again."
  @spec relocate(map) :: :ok
  def relocate(hello) do
    Enum.each(hello["manifests"] || [], fn manifest ->
      file = Path.join(hello["tree"], manifest)
      text = File.read!(file)
      edit = fn _, path -> ~s(") <> from_copy(path, Path.dirname(manifest), hello) end
      edited = Regex.replace(Regex.compile!(@upward), text, edit)

      if edited != text do
        %{mtime: time} = File.stat!(file, time: :posix)
        File.write!(file, edited)
        File.touch!(file, time)
      end
    end)
  end

  # The new path stays relative, since it may be joined to `__DIR__`.
  defp from_copy(path, folder, %{"origin" => origin, "tree" => tree}) do
    target = Path.expand(path, Path.join(origin, folder))

    if Files.inside?(target, origin) do
      path
    else
      up = String.duplicate("/..", length(Path.split(Path.join(tree, folder))))
      slash = if String.ends_with?(path, "/"), do: "/", else: ""
      quoted = inspect(".." <> up <> target <> slash)
      binary_part(quoted, 1, byte_size(quoted) - 2)
    end
  end
end
