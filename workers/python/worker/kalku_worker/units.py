"""The bodies of functions, as units of the verdict cache, and the probes that tell which were entered."""

import ast
from collections.abc import Iterator

from .protocol import Unit
from .reach import MARK, REACHED
from .sites import Function
from .source import Source

# By a function's name: the keys that entering it marks. Functions of one name in one file share their keys.
Keys = dict[str, list[int]]


def describe(file: str, source: Source) -> list[Unit]:
    """A docstring is no part of a unit, since it is read without a call."""
    units: list[Unit] = []
    for name, function in _outermost(source.tree):
        if body := function.body[_has_docstring(function) :]:
            start = min(map(source.start, [body[0], *getattr(body[0], "decorator_list", [])]))
            # Calling a generator function enters nothing, so whether it is one shows from outside.
            shape = "generator" if any(map(_yields, body)) else ""
            units.append({"file": file, "name": name, "start": start, "end": source.end(body[-1]), "shape": shape})
    return units


def keys_by_file(units: list[Unit], first_key: int) -> dict[str, Keys]:
    by_file: dict[str, Keys] = {}
    for key, unit in enumerate(units, first_key):
        by_file.setdefault(unit["file"], {}).setdefault(unit["name"], []).append(key)
    return by_file


def add_probes(tree: ast.Module, keys: Keys) -> None:
    for name, function in _outermost(tree):
        for key in keys.get(name, []):
            probe = ast.Expr(ast.Call(ast.Name(MARK, ast.Load()), [ast.Constant(key), ast.Constant(REACHED)], []))
            for node in ast.walk(probe):
                ast.copy_location(node, function)
            function.body.insert(_has_docstring(function), probe)


def _outermost(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield prefix + child.name, child
        elif isinstance(child, ast.ClassDef):
            yield from _outermost(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _outermost(child, prefix)


def _has_docstring(function: Function) -> bool:
    return ast.get_docstring(function, clean=False) is not None


def _yields(node: ast.AST) -> bool:
    if isinstance(node, Function | ast.Lambda):
        return False
    return isinstance(node, ast.Yield | ast.YieldFrom) or any(map(_yields, ast.iter_child_nodes(node)))
