defmodule Kalku.Project.Dependencies do
  @moduledoc "Fetches the dependencies that the copy lacks."

  alias Kalku.{Failure, Files, Wire}

  @doc "Tells whether anything was fetched."
  @spec fetch(map) :: boolean
  def fetch(hello) do
    missing = missing_dependencies()

    if missing != [] and hello["setup_ran"] do
      raise Failure,
            "run.setup left #{Enum.join(missing, ", ")} unfetched; make it run `mix deps.get`"
    end

    if missing != [], do: get(missing, hello["install"])
    Enum.each(Mix.Dep.cached(), &check_reachable(&1, hello))
    missing != []
  end

  defp get(missing, install?) do
    Wire.write(:progress, message: "fetching #{Enum.join(missing, ", ")} with mix deps.get")

    if install? and Mix.path_for(:archives) |> Path.join("hex*") |> Path.wildcard() == [],
      do: install_hex()

    {output, status} = mix(~w(deps.get --only test))

    if status != 0 do
      raise Failure,
            "`mix deps.get` could not fetch #{Enum.join(missing, ", ")}; run it in the project first, " <>
              "or name a command that does in run.setup\n#{String.slice(output, -1_500..-1//1)}"
    end

    Mix.Local.append_archives()
    Mix.Dep.clear_cached()
  end

  defp check_reachable(%{app: name, opts: options, status: {:unavailable, _}}, hello) do
    path = options[:path]

    if path && Path.type(path) == :relative && not Files.inside?(options[:dest], hello["tree"]) do
      raise Failure,
            "the dependency #{name} is outside the repository, and not found; make `mix test` " <>
              "run, and write its path in mix.exs as an absolute one or as a string that starts with ../"
    end
  end

  defp check_reachable(_dependency, _hello), do: nil

  # Without Hex, Mix cannot even list a dependency that comes from it.
  defp missing_dependencies do
    for dependency <- Mix.Dep.cached(),
        unfetched?(Mix.Dep.check_lock(dependency).status),
        dependency.scm.fetchable?(),
        do: dependency.app
  rescue
    Mix.Error -> ["the dependencies"]
  end

  defp unfetched?({status, _detail}), do: unfetched?(status)
  defp unfetched?(status), do: status in [:unavailable, :nolock, :lockmismatch, :lockoutdated]

  defp install_hex do
    for tool <- ~w(local.hex local.rebar), do: mix([tool, "--force"])
  end

  # The input is closed, so that a question from Mix does not wait for an answer. `+fnu` makes
  # Mix read paths as UTF-8, as this VM does; otherwise the lock would name another path.
  defp mix(args) do
    System.cmd("sh", ["-c", ~S(exec mix "$@" </dev/null), "mix" | args],
      env: [{"ELIXIR_ERL_OPTIONS", "#{System.get_env("ELIXIR_ERL_OPTIONS")} +fnu"}],
      stderr_to_stdout: true
    )
  end
end
