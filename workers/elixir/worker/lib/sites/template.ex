defmodule Kalku.Sites.Template do
  @moduledoc "Finds the logic in an EEx or HEEx template, without the library that compiles it."

  alias Kalku.Sites.Source

  @tag ~S"<%(?![%#!])=?(.*?)%>"
  @braces ~S"\{((?:[^{}]|(?R))*)\}"

  @doc "The ranges of the expressions that hold logic. With `braces?`, `{...}` is one too."
  @spec logic(binary, boolean) :: [Source.range()]
  def logic(text, braces?) do
    pattern = Regex.compile!(if(braces?, do: "#{@tag}|#{@braces}", else: @tag), "s")

    for groups <- Regex.scan(pattern, text, return: :index),
        {start, size} = List.last(groups),
        logic?(binary_part(text, start, size)),
        do: {start, start + size}
  end

  # What a spell could change: an operator, a condition, a clause, a literal or a call.
  defp logic?(code),
    do: code =~ ~r/[<>!=]=|\s[<>]\s|&&|\|\||\|>|->|\b(?:and|or|if|unless|true|false|\d+)\b|"|\w\(/
end
