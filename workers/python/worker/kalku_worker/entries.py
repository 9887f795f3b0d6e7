"""Tells which units a cast entered, so that its verdict can outlast edits to the others."""

import builtins
import marshal
import os
import sys
from typing import Any

from . import loader, zygote
from .outside import leaves_sight
from .reach import MARK, REACHED

_FILE = "entries"


def leave(shared: str, code: dict[str, bytes], first_key: int, count: int) -> None:
    """The lead leaves each file's code with probes in its functions, by its path from the tree."""
    with open(os.path.join(shared, _FILE), "wb") as file:
        marshal.dump((code, first_key, count), file)


class Entries:
    """Made before the project is imported; forks go on from what their zygote entered."""

    def __init__(self, shared: str, tree: str) -> None:
        with open(os.path.join(shared, _FILE), "rb") as file:
            code, self._first_key, count = marshal.loads(file.read())
        self._marks = bytearray(self._first_key + count)
        self._lost = not count
        if count:
            loader.substitutes.update({os.path.join(tree, file): probed for file, probed in code.items()})
            setattr(builtins, MARK, self._marks.__setitem__)
            sys.addaudithook(self._audit)

    def entered(self) -> list[int] | None:
        """None when it cannot tell."""
        # That module starts processes without an event.
        if self._lost or "multiprocessing.popen_spawn_posix" in sys.modules:
            return None
        return [unit for unit, mark in enumerate(self._marks[self._first_key :]) if mark == REACHED]

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        # Another process runs the files as they are on disk, without probes. A zygote's fork is this one going on.
        if leaves_sight(event, arguments) and sys._getframe(1).f_globals is not vars(zygote):
            self._lost = True
