defmodule Kalku.Store do
  @moduledoc "Keeps a term in a file. A file that is damaged or half written reads as missing."

  @spec write(Path.t(), term) :: :ok
  def write(path, term) do
    bytes = :erlang.term_to_binary(term)
    # Another run may be reading the file, so it is replaced by renaming.
    draft = "#{path}-#{System.pid()}-#{System.os_time()}"
    File.mkdir_p!(Path.dirname(path))
    File.write!(draft, [:erlang.md5(bytes), bytes])
    File.rename!(draft, path)
  end

  @spec read(Path.t()) :: {:ok, term} | :error
  def read(path) do
    with {:ok, <<digest::binary-size(16), bytes::binary>>} <- File.read(path),
         ^digest <- :erlang.md5(bytes) do
      {:ok, :erlang.binary_to_term(bytes)}
    else
      _ -> :error
    end
  end
end
