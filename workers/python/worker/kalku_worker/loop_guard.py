"""Counts the turns of loops that could be endless, so that a runaway loop is ended long before its deadline."""

import ast
import re

from .names import written
from .reach import STEPS

# A `for` loop over anything else almost always ends, and a probe would only slow it down.
_ENDLESS_ITERATORS = {"count", "cycle", "repeat", "iter"}
_LOOP_WORD = re.compile(rf"\bwhile\b|\bin [\w.]*\b({'|'.join(sorted(_ENDLESS_ITERATORS))})\(".encode())


def may_have_loops(content: bytes) -> bool:
    """A quick test, which spares most code the cost of a syntax tree."""
    return bool(_LOOP_WORD.search(content))


def add_probes(tree: ast.Module) -> ast.Module:
    for loop in ast.walk(tree):
        if isinstance(loop, ast.While) or (isinstance(loop, ast.For) and _is_endless(loop.iter)):
            counter = ast.Subscript(ast.Name(STEPS, ast.Load()), ast.Constant(0), ast.Store())
            probe = ast.AugAssign(counter, ast.Add(), ast.Constant(1))
            for node in ast.walk(probe):
                ast.copy_location(node, loop)
            loop.body.insert(0, probe)
    return tree


def _is_endless(iterator: ast.expr) -> bool:
    return isinstance(iterator, ast.Call) and written(iterator.func).rpartition(".")[2] in _ENDLESS_ITERATORS
