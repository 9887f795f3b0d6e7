"""Types and documentation. They have no sites, except for the values that a type can carry."""

import ast
from collections.abc import Iterator, Sequence

from .names import Names

_TYPE_MAKERS = {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "NamedTuple", "TypedDict", "TypeAliasType"}


def ignored_parts(node: ast.AST, names: Names) -> Sequence[ast.AST]:
    """The parts of a node, or the node itself, that have no effect when the program runs."""
    match node:
        case ast.Expr(ast.Constant()) | ast.Assign([ast.Attribute(_, "__doc__")], ast.Constant()):
            return [node]
        case ast.FunctionDef() | ast.AsyncFunctionDef() if "typing.overload" in map(names.resolve, node.decorator_list):
            return [node]
        case ast.If(test, body) if names.resolve(test).rpartition(".")[2] == "TYPE_CHECKING":
            return [test, *body]
        case ast.Call(function, arguments) if names.resolve(function) == "typing.cast":
            return arguments[:1]
    return getattr(node, "type_params", ())


def type_parts(node: ast.AST, names: Names) -> Sequence[ast.AST | None]:
    """The parts of a node, or the node itself, that are types."""
    match node:
        case ast.arg(_, annotation):
            return [annotation]
        case ast.AnnAssign(_, annotation, value):
            return [annotation, value] if names.resolve(annotation) == "typing.TypeAlias" else [annotation]
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return [node.returns]
        case ast.Subscript(generic):
            name = names.resolve(generic)
            return [node] if name.startswith(("typing.", "collections.abc.")) and "()" not in name else []
        case ast.Call():
            return [node] if _makes_type(node, names) else []
    return [vars(node)["value"]] if type(node).__name__ == "TypeAlias" else []


def values_in(annotation: ast.AST, names: Names) -> Iterator[ast.expr]:
    """The values within a type: the metadata of Annotated, and calls such as conint(ge=1)."""
    match annotation:
        case ast.Call() if not _makes_type(annotation, names):
            yield annotation
        case ast.Subscript(generic, ast.Tuple([annotated, *metadata])) if _is_named(generic, "Annotated", names):
            yield from values_in(annotated, names)
            yield from metadata
        case _:
            for part in ast.iter_child_nodes(annotation):
                yield from values_in(part, names)


def is_quoted_with_values(annotation: ast.AST, names: Names) -> bool:
    """Whether a type is a string such as "Annotated[int, Gt(0)]", whose values have no position in the syntax tree."""
    if not isinstance(annotation, ast.Constant) or not isinstance(annotation.value, str):
        return False
    try:
        quoted = ast.parse(annotation.value.strip(), mode="eval")
    except (SyntaxError, ValueError):
        return False
    return any(isinstance(node, ast.Constant) for value in values_in(quoted, names) for node in ast.walk(value))


def _makes_type(call: ast.Call, names: Names) -> bool:
    module, _, name = names.resolve(call.func).rpartition(".")
    return module == "typing" and name in _TYPE_MAKERS


def _is_named(node: ast.expr, name: str, names: Names) -> bool:
    return names.resolve(node).rpartition(".")[2] == name
