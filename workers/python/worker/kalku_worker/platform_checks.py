"""Conditions that ask only about the operating system or Python's version."""

import ast
import os
import sys

from .names import Names

_FACTS = {"sys.platform": sys.platform, "os.name": os.name, "sys.version_info": sys.version_info}


def value_here(test: ast.expr, names: Names) -> bool | None:
    """The condition's value on this machine, or None if it asks about anything else."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            value = value_here(operand, names)
            return None if value is None else not value
        case ast.Compare(ast.Subscript(fact, ast.Constant() | ast.Slice()) | fact, [_], [other]):
            pass
        case ast.Call(ast.Attribute(fact, "startswith"), [other]):
            pass
        case _:
            return None
    is_literal = not any(isinstance(part, ast.Name | ast.Call | ast.BinOp) for part in ast.walk(other))
    if names.resolve(fact) not in _FACTS or not is_literal:
        return None
    question = ast.unparse(test).replace(ast.unparse(fact), "fact", 1)
    try:
        return bool(eval(question, {"__builtins__": {}, "fact": _FACTS[names.resolve(fact)]}))
    except (NameError, TypeError, IndexError):
        return None
