"""Guesses from the text alone what kind of value an expression has, for the spells that depend on it."""

import ast

from .names import written

# By the name of a type, in lower case: its empty value.
_EMPTY = {
    "int": "0",
    "float": "0.0",
    "bool": "False",
    "str": '""',
    "bytes": 'b""',
    "tuple": "()",
    "set": "set()",
    "list": "[]",
    "sequence": "[]",
    "iterable": "[]",
    "dict": "{}",
    "mapping": "{}",
    "frozenset": "frozenset()",
}
_NOT_NUMBERS = {*_EMPTY, "path", "purepath", "bytearray", "deque"} - {"int", "float", "bool"}
_LITERALS: dict[type[ast.AST], str] = {
    ast.JoinedStr: "str",
    ast.List: "list",
    ast.ListComp: "list",
    ast.Tuple: "tuple",
    ast.Dict: "dict",
    ast.DictComp: "dict",
    ast.Set: "set",
    ast.SetComp: "set",
}
_RESULTS = {
    **dict.fromkeys(("join", "format", "strip", "lstrip", "rstrip", "lower", "upper", "decode", "repr", "_"), "str"),
    "encode": "bytes",
    "split": "list",
    "splitlines": "list",
    "sorted": "list",
    "len": "int",
}


class ValueKinds:
    """The kinds of the variables that a walk has met in one scope."""

    def __init__(self, outer: "ValueKinds | None" = None) -> None:
        self._variables: dict[str, str] = dict(outer._variables) if outer else {}

    def learn(self, node: ast.AST) -> None:
        match node:
            case ast.arg(name, annotation) | ast.AnnAssign(ast.Name(name), annotation):
                self._variables[name] = _named_by(annotation)
            case ast.Assign([ast.Name(name)], value):
                self._variables[name] = self._of(value)

    def may_be_numbers(self, *operands: ast.expr) -> bool:
        return _NOT_NUMBERS.isdisjoint(map(self._of, operands))

    def empty_like(self, value: ast.expr, annotation: ast.expr | None) -> str:
        return _EMPTY.get(_named_by(annotation) if annotation else self._of(value), "None")

    def _of(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value):
                return type(value).__name__
            case ast.Name(name):
                return self._variables.get(name, "")
            case ast.Call(function):
                name = written(function).rpartition(".")[2].lower()
                is_type = name in _EMPTY or name in _NOT_NUMBERS
                return name if is_type and isinstance(function, ast.Name) else _RESULTS.get(name, "")
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                return next((kind for kind in (self._of(right), self._of(left)) if kind in _NOT_NUMBERS), "")
            case ast.Subscript(sliced, ast.Slice()):
                return self._of(sliced) or "sequence"
        return _LITERALS.get(type(node), "")


def _named_by(annotation: ast.expr | None) -> str:
    if isinstance(annotation, ast.Subscript):
        annotation = annotation.value
    return written(annotation).rpartition(".")[2].lower() if annotation else ""
