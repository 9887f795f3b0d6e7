defmodule Kalku.Build.Sources do
  @moduledoc "Compiles files as mutant schemata, each after those that it needs."

  alias Kalku.{Compiler, Failure, Project, Schemata, State}
  alias Kalku.Project.{Dependents, Graph}

  @max_retries 3

  @doc "Returns each file's modules, and the keys of the sites that got a switch."
  @spec compile(State.t(), %{String.t() => [map]}, :alone | :with_dependents) ::
          {%{String.t() => Compiler.modules()}, [pos_integer]}
  def compile(%{project: project} = state, sites_by_file, extent) do
    files = Map.keys(sites_by_file)

    dependents =
      if extent == :alone,
        do: [],
        else:
          Enum.filter(Dependents.compile_time(state.graph, files), &(Path.extname(&1) == ".ex"))

    macros = Graph.macro_names()

    results =
      for layer <- Dependents.layers(state.graph, files ++ dependents),
          {app, files} <- Enum.group_by(layer, &Project.app_of(project, &1)),
          result <-
            Project.within(project, app, fn -> compile_layer(files, sites_by_file, macros) end) do
        with {:error, message} <- result,
             do: raise(Failure, "a file that Mix compiles does not compile by itself\n#{message}")
      end

    {Map.new(results, fn {file, modules, _} -> {file, modules} end),
     Enum.flat_map(results, &elem(&1, 2))}
  end

  defp compile_layer(files, sites_by_file, macros) do
    Compiler.unoptimised(fn ->
      files
      |> Task.async_stream(
        &compile_file(&1, Map.get(sites_by_file, &1, []), macros, @max_retries),
        timeout: :infinity
      )
      |> Enum.map(fn {:ok, result} -> result end)
    end)
  end

  defp compile_file(file, [], _macros, _repairs) do
    case Compiler.compile(file, File.read!(file)) do
      {:ok, modules} -> {file, modules, []}
      {:error, message, _} -> {:error, message}
    end
  end

  # If the compiler refuses a function's switches, its sites are left to the slow path.
  defp compile_file(file, sites, macros, retries) do
    external_macros? =
      Enum.any?(Graph.of(file, :macro), fn {module, _} -> not Compiler.bundled?(module) end)

    {ast, keys} = Schemata.file(file, sites, macros, external_macros?)

    case Compiler.compile(file, {:quoted, ast}) do
      {:ok, modules} ->
        {file, modules, keys}

      {:error, message, lines} ->
        IO.puts(:stderr, "adding switches to #{file}: #{message}")
        starts = Enum.map(sites, & &1["data"]["line"])

        blamed =
          for line <- lines, do: starts |> Enum.filter(&(&1 <= line)) |> Enum.max(fn -> nil end)

        rest = Enum.reject(sites, &(&1["data"]["line"] in blamed))

        compile_file(
          file,
          if(retries > 0 and rest != sites, do: rest, else: []),
          macros,
          retries - 1
        )
    end
  end
end
