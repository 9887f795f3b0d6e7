"""What holds no sites: tests, documentation, types, and code for another platform."""

import ast
import os
import re
import sys
from collections.abc import Sequence
from pathlib import PurePosixPath

from .names import Names

NOT_BUILT = "not built here"

_TEST_FILE = re.compile(r"test_.*|.*_tests?|tests?|conftest")
_SCRIPTS = {"setup.py", "noxfile.py", "manage.py"}
_SCRIPT_FOLDERS = {"doc", "docs", "example", "examples", "bench", "benchmarks"}
_VENDOR_FOLDERS = {"_vendor", "vendored", "site-packages"}
_LEADING_COMMENTS = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*#[^\r\n]*)*")
_GENERATED = re.compile(rb"@generated|#\s*(code |file )?(auto-?)?generated (by|from)|generated.*do not edit", re.I)
_TYPE_MAKERS = {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "NamedTuple", "TypedDict", "TypeAliasType"}
_PLATFORM = {"sys.platform": sys.platform, "os.name": os.name, "sys.version_info": sys.version_info}


def is_test(file: PurePosixPath) -> bool:
    """The file is relative to its project, which may itself lie in a folder of tests."""
    return bool(_TEST_FILE.fullmatch(file.stem)) or not {"test", "tests"}.isdisjoint(file.parts)


def reason_to_skip(file: PurePosixPath, content: bytes) -> str:
    if str(file) in _SCRIPTS or file.parts[0] in _SCRIPT_FOLDERS:
        return "a build script, an example or documentation"
    if not _VENDOR_FOLDERS.isdisjoint(file.parts):
        return "vendored"
    comments = _LEADING_COMMENTS.match(content)
    return "generated" if comments and _GENERATED.search(comments[0]) else ""


def parts(node: ast.AST, names: Names) -> Sequence[ast.AST | None]:
    """The parts of a node, or the node itself, that are types or documentation."""
    match node:
        case ast.Expr(ast.Constant()) | ast.Assign([ast.Attribute(_, "__doc__")], ast.Constant()):
            return [node]
        case ast.arg(_, annotation):
            return [annotation]
        case ast.AnnAssign(_, annotation):
            return [node if names.resolve(annotation) == "typing.TypeAlias" else annotation]
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            is_overload = "typing.overload" in map(names.resolve, node.decorator_list)
            return [node] if is_overload else [node.returns, *getattr(node, "type_params", ())]
        case ast.ClassDef():
            return getattr(node, "type_params", ())
        case ast.If(test, body) if names.resolve(test).rpartition(".")[2] == "TYPE_CHECKING":
            return [test, *body]
        case ast.Subscript(generic) if names.resolve(generic).startswith(("typing.", "collections.abc.")):
            return [node]
        case ast.Call(function, arguments):
            module, _, name = names.resolve(function).rpartition(".")
            if module == "typing":
                return [node] if name in _TYPE_MAKERS else arguments[: name == "cast"]
    return [node] if type(node).__name__ == "TypeAlias" else []


def on_this_platform(test: ast.expr, names: Names) -> bool | None:
    """The value of a condition that asks only about the system or Python's version."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            value = on_this_platform(operand, names)
            return None if value is None else not value
        case ast.Compare(ast.Subscript(fact, ast.Constant() | ast.Slice()) | fact, [_], [other]):
            pass
        case ast.Call(ast.Attribute(fact, "startswith"), [other]):
            pass
        case _:
            return None
    if names.resolve(fact) not in _PLATFORM or any(isinstance(n, ast.Name | ast.Call) for n in ast.walk(other)):
        return None
    question = ast.unparse(test).replace(ast.unparse(fact), "fact", 1)
    try:
        return bool(eval(question, {"__builtins__": {}, "fact": _PLATFORM[names.resolve(fact)]}))
    except (NameError, TypeError, IndexError):
        return None
