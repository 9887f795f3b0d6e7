"""Counts how often the statement of a site runs, which shows whether wekufe that share a cast affect each other."""

import ast
import builtins

_COUNTS = "__kalku_runs__"


def start(keys: list[int]) -> dict[int, int]:
    counts = dict.fromkeys(keys, 0)
    setattr(builtins, _COUNTS, counts)
    return counts


def add_probe(node: ast.AST, line: int, key: int) -> bool:
    """Puts it before the innermost statement on that line, and returns whether there is one."""
    for _, block in ast.iter_fields(node):
        for place, part in enumerate(block if isinstance(block, list) else ()):
            if isinstance(part, ast.ExceptHandler | ast.match_case) and add_probe(part, line, key):
                return True
            if isinstance(part, ast.stmt) and part.lineno <= line <= (part.end_lineno or 0):
                if not add_probe(part, line, key):
                    block.insert(place, _probe(key, at=part))
                return True
    return False


def _probe(key: int, at: ast.stmt) -> ast.stmt:
    [probe] = ast.parse(f"{_COUNTS}[{key}] += 1").body
    for node in ast.walk(probe):
        ast.copy_location(node, at)
    return probe
