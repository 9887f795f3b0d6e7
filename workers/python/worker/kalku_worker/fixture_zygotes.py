"""Zygotes that have set up session fixtures, such as a migrated database: one for each set that casts begin with."""

import contextlib
import time
from typing import NamedTuple

from .fixture_job import FixturePlan, FixturesReady
from .protocol import EnclosingFunction
from .wire import Wire
from .zygote import Process

_MAX_ZYGOTES = 4
# kalku ends a worker that compiles for a minute without a word.
_SILENT_SECONDS = 20


class _Parked(NamedTuple):
    process: Process
    ready: FixturesReady


class FixtureZygotes:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        # By the key of a set of fixtures. None where each cast has to set them up itself.
        self._parked: dict[str, _Parked | None] = {}

    def start(self, collected: Process, key: str, test: str, seconds: float) -> None:
        """Set up the fixtures of a test, unless that has been tried. The tree must hold no wekufe."""
        if not key or key in self._parked or len(self._parked) >= _MAX_ZYGOTES:
            return
        self.end_exposed(but=None)
        process = collected.spawn(FixturePlan(kind="fixtures", test=test, number=len(self._parked)))
        self._parked[key] = None
        with contextlib.suppress(EOFError):
            if self._await_answer(process, seconds) and (ready := process.link.receive()).get("parked"):
                self._parked[key] = _Parked(process, ready)
                return
        process.end()

    def find(self, key: str, path: str, function: EnclosingFunction) -> Process | None:
        """The zygote with those fixtures, if a change in the function cannot have affected them."""
        # A default can be read without a call, as web frameworks do when they build their routes.
        if not (parked := self._parked.get(key)) or function["default"] is not None:
            return None
        ran = any(function["first_line"] <= line <= function["last_line"] for line in parked.ready["ran"][path])
        return None if ran else parked.process

    def end_exposed(self, but: Process | None) -> None:
        """Give up the zygotes that rely on something outside, since other tests are to run or may have changed it."""
        for parked in self._parked.values():
            if parked and parked.ready["touched"] and parked.process is not but:
                self.end(parked.process)

    def end(self, process: Process) -> None:
        """If it is one of these zygotes, casts set up its fixtures themselves from now on."""
        for key, parked in self._parked.items():
            if parked and parked.process is process:
                self._parked[key] = None
                process.end()

    def take_all(self) -> list[Process]:
        processes, self._parked = [parked.process for parked in self._parked.values() if parked], {}
        return processes

    def _await_answer(self, process: Process, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not process.link.ready(_SILENT_SECONDS):
            if time.monotonic() > deadline:
                return False
            self._wire.send({"type": "running", "grown": True})
            self._wire.send({"type": "compiling"})
        return True
