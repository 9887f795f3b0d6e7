"""Dotted names, as written and as the file's imports resolve them."""

import ast


def written(node: ast.expr) -> str:
    """`a.b` for a.b, `a().b` for a(1).b, and `.b` where the receiver has no name."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(receiver, name):
            return f"{written(receiver)}.{name}"
        case ast.Call(function):
            return f"{written(function)}()"
    return ""


class Names:
    """The imports met so far in a walk of one file."""

    def __init__(self) -> None:
        self._imported: dict[str, str] = {}

    def learn(self, node: ast.Import | ast.ImportFrom) -> None:
        package = f"{node.module}." if isinstance(node, ast.ImportFrom) and node.module else ""
        for alias in node.names:
            self._imported[alias.asname or alias.name] = package + alias.name

    def resolve(self, node: ast.expr) -> str:
        head, dot, rest = written(node).partition(".")
        return (self._imported.get(head, head) + dot + rest).replace("typing_extensions.", "typing.")
