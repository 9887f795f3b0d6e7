defmodule Kalku.Sites.Scope do
  @moduledoc """
  The context of the node that `Kalku.Sites.Walk` is visiting.

  `region` is the function clause or module attribute that can hold a switch, and is
  `nil` in code that only the compiler runs. `quoted` is set under `quote`, and in a module
  that a function defines. `form` is the innermost piece of the file that parses by itself.
  `unmeasured` says why the edits found here cannot be cast. `declaration` is the function
  or attribute around it, and `declarations` has those of the module's functions by name.
  `same_as` is a `compare` edit that makes the same program.
  """

  alias Kalku.Sites.Source

  defstruct [
    :source,
    :statement,
    :form,
    :region,
    :noise,
    :function,
    :unmeasured,
    :declaration,
    :same_as,
    declarations: %{},
    modules: [],
    calls: [],
    mode: :body,
    piped: false,
    quoted: false
  ]

  @type t :: %__MODULE__{
          source: Source.t(),
          statement: Source.range() | nil,
          form: Source.range() | nil,
          region: map | nil,
          noise: atom,
          function: String.t() | nil,
          unmeasured: map | nil,
          declaration: Source.range() | nil,
          declarations: %{String.t() => Source.range()},
          same_as: Source.range() | nil,
          modules: [String.t()],
          calls: [String.t()],
          mode: :body | :guard | :pattern,
          piped: boolean,
          quoted: boolean
        }

  @spec enclosing(t) :: String.t()
  def enclosing(scope) do
    case scope.modules ++ List.wrap(scope.function) do
      [] -> "(file)"
      names -> Enum.join(names, ".")
    end
  end

  @doc "A call's name as written, such as `Logger.info` or `:ets.new`, or `nil` for other nodes."
  @spec call_name(Macro.t()) :: String.t() | nil
  def call_name({{:., _, [{:__aliases__, _, names}, name]}, _, _}) do
    Enum.map_join(names ++ [name], ".", &if(is_atom(&1), do: &1, else: "__MODULE__"))
  end

  def call_name({{:., _, [{:__block__, _, [module]}, name]}, _, _}) when is_atom(module) do
    "#{inspect(module)}.#{name}"
  end

  def call_name({name, _, args}) when is_atom(name) and is_list(args) do
    if Macro.classify_atom(name) == :identifier and not Macro.special_form?(name, length(args)) and
         not Macro.operator?(name, length(args)),
       do: Atom.to_string(name)
  end

  def call_name(_node), do: nil

  @doc "A call's arguments, with `:piped` standing for the one that a pipe supplies."
  @spec arguments(Macro.t(), t) :: [Macro.t()]
  def arguments({_, _, args}, scope), do: if(scope.piped, do: [:piped | args], else: args)

  @doc "The `do`, `else` and other blocks of a call, by name."
  @spec blocks([Macro.t()]) :: keyword
  def blocks(args) do
    case List.last(args) do
      pairs when is_list(pairs) -> for {{:__block__, _, [key]}, value} <- pairs, do: {key, value}
      _ -> []
    end
  end
end
