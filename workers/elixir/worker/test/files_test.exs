defmodule Kalku.FilesTest do
  use ExUnit.Case, async: true

  alias Kalku.{Files, Store}

  @moduletag :tmp_dir

  test "a path's links are followed, also in a loop and before a part that is missing", %{
    tmp_dir: dir
  } do
    dir = Files.real(dir)
    File.mkdir_p!("#{dir}/a/b")
    File.ln_s!("../../c", "#{dir}/a/b/link")
    File.ln_s!("loop", "#{dir}/loop")

    assert Files.real("#{dir}/a/b/link/d") == "#{dir}/c/d"
    assert Files.real("#{dir}/loop") == "#{dir}/loop"
  end

  test "a folder does not hold a neighbour whose name starts with its own" do
    assert Files.inside?("/tree1/a", "/tree1")
    refute Files.inside?("/tree10/a", "/tree1")
  end

  test "a stored term that is damaged reads as missing", %{tmp_dir: dir} do
    path = Path.join(dir, "new/entry")
    Store.write(path, %{a: "text"})
    assert Store.read(path) == {:ok, %{a: "text"}}
    whole = File.read!(path)

    for damaged <- ["", binary_part(whole, 0, 20), String.replace(whole, "text", "test")] do
      File.write!(path, damaged)
      assert Store.read(path) == :error
    end
  end
end
