defmodule Kalku.ProjectTest do
  use ExUnit.Case, async: true

  alias Kalku.Project
  alias Kalku.Project.Dependents

  defp role(file, sources, test_paths) do
    app = %{dir: "/p", sources: sources, test_paths: test_paths, tests: ["/p/lib/a_test.exs"]}
    Project.role(%Project{apps: [app], deps: "/p/deps"}, file)
  end

  test "a file is a test only if Mix runs it, or it is in a folder of tests alone" do
    assert role("/p/test/support/a.ex", ["/p/lib", "/p/test/support"], ["/p/test"]) == :test
    assert role("/p/lib/test/a_test.ex", ["/p/lib"], ["/p/test"]) == :source
    assert role("/p/lib/a_test.exs", ["/p/lib"], ["/p/lib"]) == :test

    for test_path <- ["/p", "/p/lib", "/p/lib/shop"],
        do: assert(role("/p/lib/shop/a.ex", ["/p/lib"], [test_path]) == :source)
  end

  test "Mix compiles neither scripts nor what is outside its paths" do
    assert role("/p/lib/a.exs", ["/p/lib"], []) == :unbuilt
    assert role("/p/library/a.ex", ["/p/lib"], []) == :unbuilt
    assert role("/p/deps/x/lib/a.ex", ["/p/lib"], []) == :dependency
  end

  test "a file is compiled again if its compiling could run changed code" do
    graph =
      Dependents.new([
        {"macro", :run, "helper"},
        {"user", :compile, "macro"},
        {"caller", :run, "user"}
      ])

    assert Dependents.compile_time(graph, ["helper"]) == ["user"]
    assert Dependents.compile_time(graph, ["user"]) == []
    assert Dependents.layers(graph, ["user", "helper"]) == [["helper"], ["user"]]
  end
end
