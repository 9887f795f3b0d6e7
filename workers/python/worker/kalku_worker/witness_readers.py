"""Finds the tests that are likely to show a change in a constant, which every test reaches by importing it."""

import ast
import re

from .sites import Function

_DEPTH = 3


def tests_of_readers(content: bytes, constant: str, tests: list[str]) -> list[str]:
    """The tests that are named after a function of the file which reads the constant, or calls one that does."""
    uses: dict[str, set[str]] = {}
    for node in ast.walk(ast.parse(content)):
        if isinstance(node, Function):
            names = {getattr(part, "id", "") or getattr(part, "attr", "") for part in ast.walk(node)}
            uses.setdefault(node.name, set()).update(names)
    known = {constant}
    for _ in range(_DEPTH):
        known |= {function for function, names in uses.items() if not known.isdisjoint(names)}
    words = "|".join(re.escape(name.strip("_")) for name in sorted(known) if name.strip("_"))
    pattern = re.compile(rf"(?<![a-z])({words})(?![a-z])", re.IGNORECASE)
    return [test for test in tests if words and pattern.search(re.split("::|[.]", test.partition("[")[0])[-1])]
