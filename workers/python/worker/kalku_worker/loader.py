"""Replaces the step of importing that turns a source file into code.

No bytecode may be written to the project or its environment, so code is cached elsewhere, by content.
"""

import _imp
import contextlib
import marshal
import os
import sys
from collections.abc import Callable, Iterator
from hashlib import blake2b
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source
from types import CodeType

# By real path: marshalled code to load in place of a file.
substitutes: dict[str, bytes] = {}
# By real path: the code of each import of a file in scope.
loaded: dict[str, list[CodeType]] = {}
# Files that hold a wekufe, whose code is not worth caching.
uncached: set[str] = set()

_DIGEST_BYTES = 16
_python_get_code = SourceFileLoader.get_code


class Scope:
    """The arguments of the last call of watch."""

    tree = "\0"
    files: frozenset[str] = frozenset()
    before_import: Callable[[], None] = staticmethod(lambda: None)


def install(cache: str) -> None:
    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        path = self.get_filename(fullname)
        in_tree = path.startswith(Scope.tree)
        if in_tree and (real := os.path.realpath(path)) in Scope.files:
            Scope.before_import()
            code = _in_scope(self, path, real, cache)
            loaded.setdefault(real, []).append(code)
            return code
        if type(self) is not SourceFileLoader or (not in_tree and os.path.exists(cache_from_source(path))):
            return _python_get_code(self, fullname)
        return _compiled(self, path, cache)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


def watch(tree: str, files: list[str], before_import: Callable[[], None] = lambda: None) -> None:
    """before_import is called whenever one of the files is about to be read."""
    Scope.tree, Scope.files, Scope.before_import = tree + os.sep, frozenset(files), before_import


def is_project_file(path: str) -> bool:
    return path.startswith(Scope.tree) and "site-packages" not in path


def is_project_function(function: object) -> bool:
    file = getattr(getattr(function, "__code__", None), "co_filename", "")
    return is_project_file(file) and "/_pytest/" not in file


def is_substitute(code: CodeType) -> bool:
    path = os.path.realpath(code.co_filename)
    return path in substitutes and any(code is known for known in loaded.get(path, ()))


def is_recompiled(code: CodeType) -> bool:
    """Whether a function's code names a file in scope, but was not compiled by importing that file."""
    if not code.co_filename.startswith(Scope.tree):
        return False
    modules = loaded.get(os.path.realpath(code.co_filename), [])
    return bool(modules) and not any(code == known for module in modules for known in (module, *nested(module)))


def nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested(constant)


def _in_scope(loader: SourceFileLoader, path: str, real: str, cache: str) -> CodeType:
    if type(loader) is not SourceFileLoader:
        # A subclass may rewrite the source, which a substitute would undo.
        substitutes.pop(real, None)
        return loader.source_to_code(loader.get_data(path), path)
    if real in substitutes:
        return _unpacked(substitutes[real], path)
    return loader.source_to_code(loader.get_data(path), path) if real in uncached else _compiled(loader, path, cache)


def _compiled(loader: SourceFileLoader, path: str, cache: str) -> CodeType:
    content = loader.get_data(path)
    key = _digest(MAGIC_NUMBER + bytes([sys.flags.optimize]) + content)
    entry = os.path.join(cache, key.hex())
    with contextlib.suppress(OSError):
        stored = loader.get_data(entry)
        # marshal trusts its input, so a damaged entry could load as other code or crash the interpreter.
        if stored[:_DIGEST_BYTES] == _digest(key + stored[_DIGEST_BYTES:]):
            return _unpacked(stored[_DIGEST_BYTES:], path)
    code = loader.source_to_code(content, path)
    packed = marshal.dumps(code)
    # Writes atomically, and gives up quietly where it cannot.
    loader.set_data(entry, _digest(key + packed) + packed, _mode=0o644)
    return code


def _digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=_DIGEST_BYTES, person=b"kalku bytecode").digest()


def _unpacked(packed: bytes, path: str) -> CodeType:
    code: CodeType = marshal.loads(packed)
    _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    return code
