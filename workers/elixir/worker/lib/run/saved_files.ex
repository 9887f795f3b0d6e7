defmodule Kalku.Run.SavedFiles do
  @moduledoc """
  Keeps copies of the files that the project made only once in this VM. After each cast kalku
  empties `TMPDIR` and puts the tree back, and the next cast needs them again.
  """

  alias Kalku.Files

  @type t :: [{Path.t(), term}]

  @doc "Copies files into memory. A folder must be listed before its content."
  @spec take([Path.t()]) :: t
  def take(paths) do
    for path <- paths,
        {:ok, stat} <- [File.lstat(path)],
        entry = entry(path, stat),
        do: {path, entry}
  end

  defp entry(_path, %{type: :directory}), do: :folder
  defp entry(path, %{type: :symlink}), do: {:link, File.read_link!(path)}
  defp entry(path, %{type: :regular, mode: mode}), do: {:file, File.read!(path), mode}
  defp entry(_path, _socket_or_pipe), do: nil

  @doc "Takes all in `TMPDIR` but some names."
  @spec take_temp([String.t()]) :: t
  def take_temp(except) do
    take(for name <- temp_names() -- except, {path, _} <- Files.walk(temp(name)), do: path)
  end

  @spec restore(t) :: :ok
  def restore(files) do
    Enum.each(files, fn
      {path, :folder} ->
        File.mkdir_p!(path)

      {path, {:link, target}} ->
        File.ln_s(target, path)

      {path, {:file, content, mode}} ->
        with :ok <- File.write(path, content), do: File.chmod!(path, mode)
    end)
  end

  @spec temp_names() :: [String.t()]
  def temp_names, do: Files.list(System.tmp_dir!())

  @doc "Removes what `TMPDIR` has gained since it held these names."
  @spec prune_temp([String.t()]) :: :ok
  def prune_temp(names), do: Enum.each(temp_names() -- names, &File.rm_rf(temp(&1)))

  defp temp(name), do: Path.join(System.tmp_dir!(), name)
end
