"""The probes that stay in the code during casts: which units a cast entered, and how often its loops turned.

Knowing the units lets a cached verdict outlast edits to the other ones.
"""

import ast
import builtins
import marshal
import os
import sys
from typing import Any

from . import loader, loop_guard, units, zygote
from .outside import starts_unwatched_code
from .reach import MARK, REACHED, STEPS, unprobed_code

_FILE = "entries"


def compile_for_casts(content: bytes, path: str, keys: units.Keys) -> bytes:
    """A file's marshalled code, with the probes. Raises SyntaxError."""
    if not keys and not loop_guard.may_have_loops(content):
        return marshal.dumps(compile(content, path, "exec", dont_inherit=True))
    tree = ast.parse(content, path)
    units.add_probes(tree, keys)
    loop_guard.add_probes(tree)
    return marshal.dumps(compile(tree, path, "exec", dont_inherit=True))


def save(shared: str, code: dict[str, bytes], first_key: int, count: int) -> None:
    """Leave the probed code of each file, by its path from the tree, for the zygotes of all workers."""
    with open(os.path.join(shared, _FILE), "wb") as file:
        marshal.dump((code, first_key, count), file)


class Entries:
    """Must be made before the project is imported. A fork starts with the units that its zygote entered."""

    def __init__(self, shared: str, tree: str, step_counter: memoryview) -> None:
        with open(os.path.join(shared, _FILE), "rb") as file:
            code, self._first_key, count = marshal.loads(file.read())
        self._marks = bytearray(self._first_key + count)
        self._incomplete = not count
        loader.substitutes.update({os.path.join(tree, file): probed for file, probed in code.items()})
        setattr(builtins, STEPS, step_counter)
        if count:
            setattr(builtins, MARK, self._marks.__setitem__)
            sys.addaudithook(self._audit)

    def entered(self) -> list[int] | None:
        """None when code may have run without probes."""
        # That module starts processes without an audit event.
        if self._incomplete or "multiprocessing.popen_spawn_posix" in sys.modules:
            return None
        return [unit for unit, mark in enumerate(self._marks[self._first_key :]) if mark == REACHED]

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        # Another process runs the files as they are on disk, without probes. A zygote's own fork keeps them.
        if starts_unwatched_code(event, arguments) and sys._getframe(1).f_globals is not vars(zygote):
            self._incomplete = True
        if event == "function.__new__" and unprobed_code(event, arguments):
            self._incomplete = True
