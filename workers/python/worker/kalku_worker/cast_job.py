"""Runs tests against a wekufe, or as a control without one, up to the first failure."""

import contextlib
import os
import resource
import sys
from collections.abc import Callable
from typing import NoReturn

from . import loader
from .entries import Entries
from .job import Job
from .suite import Failure, Run, Test
from .swap import LiveCode
from .wire import Message
from .zygote import Link

CANNOT_SWAP = "cannot swap"


class CastJob(Job):
    """Its order is written in caster.py."""

    def __init__(
        self, link: Link, order: Message, live: LiveCode, entries: Entries, traces: Callable[[], bool] | None
    ) -> None:
        """traces tells whether the tests so far have left something behind."""
        super().__init__(link)
        os.register_at_fork(after_in_child=link.close)
        self._order = order
        self._entries = entries
        self._asked: list[str] = order["tests"]
        self._ran: list[str] = []
        self._testing = False
        self._traces = traces
        path = order["path"]
        loader.uncached.add(path)
        if order.get("module_code"):
            loader.substitutes[path] = order["module_code"]
        if path in loader.loaded and not live.swap(
            path, order.get("lines"), order.get("unit_code"), order.get("default")
        ):
            self._finish(status=CANNOT_SWAP)
        if limit := order["memory_bytes"]:
            with contextlib.suppress(ValueError):  # a lower limit is in force
                resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))

    def wants(self, file: str) -> bool:
        return self._order["files"] is None or file in self._order["files"]

    def run(self, tests: dict[str, Test], run: Run) -> NoReturn:
        self._testing = True
        chosen = self._choose(tests)
        for (test, name), outcome in zip(chosen.items(), run([test.place for test in chosen]), strict=True):
            self._ran.append(name)
            if outcome.status == "failed":
                actual = "" if name == test.id else f"{test.id}: "
                self._fail(outcome.failure._replace(message=actual + outcome.failure.message))
            if self._traces and (outcome.shared_setup or self._traces()):
                self._traces = None
        ran = list(dict.fromkeys(self._ran))
        self._finish(status="passed", ran=ran, loaded=True, traceless=self._traces is not None)

    def cannot_load(self, failure: Failure) -> NoReturn:
        self._ran = self._asked[:1]
        self._fail(failure)

    def interrupted(self, failure: Failure) -> NoReturn:
        if not self._testing:
            self.cannot_load(failure)
        self._crash(failure)

    def _choose(self, tests: dict[str, Test]) -> dict[Test, str]:
        """The tests to run, each with the name that kalku knows it by.

        A wekufe can change the parameters of a test, and so its id, or end the reason to skip it.
        """
        if self._order["whole_suite"]:
            asked, left_out = set(self._asked), self._order["failing"]
            stand_ins = {_family(name): name for name in self._asked}
            return {
                test: name if name in asked else stand_ins.get(_family(name), self._asked[0])
                for name, test in tests.items()
                if name not in left_out
            }
        chosen = {tests[name]: name for name in self._asked if name in tests}
        if missing := {_family(name): name for name in self._asked if name not in tests}:
            for name, test in tests.items():
                if _family(name) in missing and name not in self._order["failing"]:
                    chosen.setdefault(test, missing[_family(name)])
        return chosen

    def _fail(self, failure: Failure) -> NoReturn:
        if failure.out_of_memory or self._was_near_ceiling():
            self._crash(Failure("MemoryError: it passed the memory ceiling", out_of_memory=True))
        ran = list(dict.fromkeys(self._ran))
        self._finish(status="failed", test=self._ran[-1], ran=ran, message=failure.message)

    def _crash(self, failure: Failure) -> NoReturn:
        self._finish(status="crashed", message=failure.message, out_of_memory=failure.out_of_memory)

    def _finish(self, **result: object) -> NoReturn:
        self.link.finish({**result, "entered": self._entries.entered()})

    def _was_near_ceiling(self) -> bool:
        """The code may have swallowed the MemoryError, and failed for that reason."""
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return bool(0 < 0.9 * self._order["memory_bytes"] < peak)


def _family(name: str) -> str:
    return name.partition("[")[0]
