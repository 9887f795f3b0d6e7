defmodule Kalku.Files do
  @moduledoc "What the worker needs of the file system, beyond `File` and `Path`."

  @max_links 40

  @doc "Whether a path is a folder or lies below it. Links are not followed."
  @spec inside?(Path.t(), Path.t()) :: boolean
  def inside?(path, folder), do: path == folder or String.starts_with?(path, folder <> "/")

  @doc "The absolute path with every link followed. It need not exist."
  @spec real(Path.t()) :: Path.t()
  def real(path), do: path |> Path.expand() |> Path.split() |> follow("/", @max_links)

  defp follow([], done, _links), do: done

  defp follow([name | names], done, links) do
    path = Path.expand(name, done)

    case links > 0 and File.read_link(path) do
      {:ok, target} -> follow(Path.split(target) ++ names, done, links - 1)
      _no_link -> follow(names, path, links)
    end
  end

  @doc "A path and all below it, parents first, less the entries with one of some names."
  @spec walk(Path.t(), [String.t()]) :: [{Path.t(), File.Stat.t()}]
  def walk(path, leave_out \\ []) do
    case :file.read_link_info(path, [:raw, time: :posix]) do
      {:ok, info} ->
        stat = File.Stat.from_record(info)
        names = if stat.type == :directory, do: list(path) -- leave_out, else: []
        [{path, stat} | Enum.flat_map(names, &walk(Path.join(path, &1), leave_out))]

      {:error, _} ->
        []
    end
  end

  @doc "The sorted names in a folder, or none if it cannot be read."
  @spec list(Path.t()) :: [String.t()]
  def list(folder) do
    case File.ls(folder) do
      {:ok, names} -> Enum.sort(names)
      {:error, _} -> []
    end
  end

  @doc "A digest of a file's content, or `nil` if it cannot be read."
  @spec digest(Path.t()) :: binary | nil
  def digest(path) do
    case File.read(path) do
      {:ok, content} -> :erlang.md5(content)
      {:error, _} -> nil
    end
  end

  @doc "Copies a folder with its modification times, which Mix reads and `File.cp_r/2` drops."
  @spec copy(Path.t(), Path.t()) :: boolean
  def copy(from, to) do
    with true <- File.dir?(from), :ok <- File.mkdir_p(Path.dirname(to)) do
      {_, status} = System.cmd("cp", ["-RPp", from, to], stderr_to_stdout: true)
      if status != 0, do: File.rm_rf(to)
      status == 0
    else
      _ -> false
    end
  end

  @doc "The paths below some folders that any process has made or changed since `stamp` was written."
  @spec changed_since(Path.t(), [Path.t()]) :: [Path.t()]
  def changed_since(stamp, folders) do
    {found, _} =
      System.cmd("find", folders ++ ~w(-name .git -prune -o -cnewer) ++ [stamp, "-print0"])

    String.split(found, <<0>>, trim: true)
  end
end
