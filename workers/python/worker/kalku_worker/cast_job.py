"""Runs tests against a wekufe, or as a control without one, up to the first failure."""

import contextlib
import os
import resource
import signal
import sys
from typing import Literal, NoReturn, Protocol, TypedDict

from . import loader, site_runs
from .entries import Entries
from .exit_handlers import ExitHandlers
from .job import Job
from .leftovers import CHANNELS, Leftovers
from .outside import Outside
from .progress import Progress
from .protocol import CastResult
from .suite import Failure, Outcome, Runner, Test
from .swap import LiveCode, Swap
from .witness_calls import EvaluatePlan, RecordPlan
from .zygote import Link

# The worker sends it to a test that hangs. Projects seldom have a handler of their own for it.
STOP_SIGNAL = signal.SIGXCPU


class CastPlan(TypedDict):
    kind: Literal["cast"]
    # The file that holds the site.
    path: str
    observe: RecordPlan | EvaluatePlan | None
    # On the fast path: the function to replace.
    swap: Swap | None
    # In its place, by the keys of sites whose runs are counted: the file and function of each.
    counted: dict[int, tuple[str, Swap]]
    # On the slow path, unless this is a control: the marshalled code of the patched file.
    module_code: bytes | None
    tests: list[str]
    # The files to collect, or None for all.
    files: set[str] | None
    # Also run the tests that the baseline skipped or did not have, since the wekufe may have enabled them.
    new_tests: bool
    # Tests that must not run in place of another: those that passed or failed in the baseline and were not asked for.
    left_out: set[str]
    # The tests to check for state that they leave behind, or None to report nothing of it.
    watched: set[str] | None
    # The tests change things that kalku cannot put back, so their teardown must run after a failure too.
    cleans_up: bool
    ends_session: bool
    memory_bytes: int


class Observer(Protocol):
    """Runs each test in the job's place, and adds to its result."""

    def run_test(self, runner: Runner, test: Test, following: int | None) -> Outcome: ...

    def findings(self) -> CastResult: ...


class _Stopped(BaseException):
    """Raised in a test that hangs, so that its `finally` blocks and its teardown run."""


class CastJob(Job):
    """Sends one CastResult. An empty one says that the function could not be swapped."""

    def __init__(
        self,
        link: Link,
        plan: CastPlan,
        live: LiveCode,
        entries: Entries,
        progress: Progress,
        exit_handlers: ExitHandlers,
        leftovers: Leftovers | None,
        outside: Outside | None,
    ) -> None:
        """outside is given in a fork of a zygote with fixtures, and where runs are counted."""
        super().__init__(link)
        os.register_at_fork(after_in_child=link.close)
        self._plan = plan
        self._entries = entries
        self._progress = progress
        self._exit_handlers = exit_handlers
        self._leftovers = leftovers
        self._outside = outside
        self.observer: Observer | None = None
        self._ran: list[str] = []
        self._runner: Runner | None = None
        self._session_ended = not plan["ends_session"]
        path = plan["path"]
        loader.uncached.add(path)
        if plan["module_code"]:
            loader.substitutes[path] = plan["module_code"]
        self._runs = site_runs.start(list(plan["counted"]))
        if plan["counted"]:
            swapped = all(file in loader.loaded and live.swap(file, swap) for file, swap in plan["counted"].values())
        else:
            swapped = path not in loader.loaded or bool(plan["swap"] and live.swap(path, plan["swap"]))
        if not swapped:
            link.finish({})
        if limit := plan["memory_bytes"]:
            with contextlib.suppress(ValueError):  # a lower limit is in force
                resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        if plan["cleans_up"]:
            signal.signal(STOP_SIGNAL, _stop)

    def wants(self, file: str) -> bool:
        return self._plan["files"] is None or file in self._plan["files"]

    def run(self, tests: dict[str, Test], runner: Runner) -> NoReturn:
        self._runner = runner
        asked = self._plan["tests"]
        indexes = {name: index for index, name in enumerate(asked)}
        chosen = choose_tests(tests, asked, self._plan["left_out"], new_tests=self._plan["new_tests"])
        following = [test.position for test in chosen][1:]
        completed: set[str] = set()
        failed_check: tuple[str, Failure] | None = None
        for (test, name), after in zip(chosen.items(), [*following, None], strict=False):
            watched = name in (self._plan["watched"] or ())
            if self._leftovers:
                self._leftovers.before_test(watched=watched)
            self._progress.start_test(indexes[name])
            outcome = self.observer.run_test(runner, test, after) if self.observer else runner.run(test.position, after)
            self._progress.finish_test()
            self._ran.append(name)
            if outcome.status == "failed":
                actual = "" if name == test.id else f"{test.id}: "
                self._fail(name, outcome.failure._replace(message=actual + outcome.failure.message))
            if outcome.status == "passed":
                completed.add(name)
            if outcome.teardown_failure and not failed_check:
                failed_check = name, outcome.teardown_failure
            if watched and self._leftovers and self._leftovers.after_test(outcome):
                self._leftovers = None
        ran = list(dict.fromkeys(self._ran + _vanished(asked, self._ran)))
        if not self._session_ended:
            self._session_ended = True
            if (failure := runner.end_session(passed=not failed_check)) and not failed_check:
                failed_check = (self._ran or ran)[-1], failure
        result: CastResult = {"ran": ran, "skipped": [name for name in ran if name not in completed], "loaded": True}
        if failed_check:
            self._fail(*failed_check, {**result, "teardown": True})
        if self._plan["watched"] is not None:
            # Watching stops at the first thing that is left, and the later tests may have left anything.
            result["left"] = [] if self._leftovers else list(CHANNELS)
        self._finish({**result, "status": "passed"})

    def refuse(self, failure: Failure) -> NoReturn:
        self.link.finish({"status": "crashed", "message": f"the tests were stopped: {failure.message}"})

    def cannot_load(self, failure: Failure) -> NoReturn:
        self._ran = self._plan["tests"][:1]
        self._fail(self._ran[0], failure)

    def interrupted(self, failure: Failure) -> NoReturn:
        if not self._runner:
            self.cannot_load(failure)
        self._crash(failure)

    def _fail(self, test: str, failure: Failure, details: CastResult | None = None) -> NoReturn:
        if failure.out_of_memory or self._was_near_ceiling():
            self._crash(Failure("MemoryError: it passed the memory ceiling", out_of_memory=True))
        details = details or {"ran": list(dict.fromkeys(self._ran))}
        self._finish({**details, "status": "failed", "test": test, "message": failure.message})

    def _crash(self, failure: Failure) -> NoReturn:
        self._finish({"status": "crashed", "message": failure.message, "out_of_memory": failure.out_of_memory})

    def _finish(self, result: CastResult) -> NoReturn:
        """The result goes first, so that a teardown which hangs or crashes cannot lose it."""
        result["entered"] = self._entries.entered()
        if self.observer:
            result.update(self.observer.findings())
        if self._outside:
            result["touched"] = self._outside.touched
            # Another process would run the site uncounted. In a wide run, those are of tests that do not reach it.
            if self._runs and (len(self._runs) > 1 or not self._outside.started_process()):
                result["runs"] = list(self._runs.values())
        self.link.finish(result, then=self._clean_up if self._plan["cleans_up"] else None)

    def _clean_up(self) -> None:
        if self._runner:
            self._runner.tear_down()
            if not self._session_ended:
                self._runner.end_session(passed=False)
        self._exit_handlers.run()

    def _was_near_ceiling(self) -> bool:
        """The code may have swallowed the MemoryError, and failed for that reason."""
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return bool(0 < 0.9 * self._plan["memory_bytes"] < peak)


def choose_tests(tests: dict[str, Test], asked: list[str], left_out: set[str], *, new_tests: bool) -> dict[Test, str]:
    """The collected tests to run, each with the name that kalku knows it by.

    A wekufe can change the parameters of a test, and so its id. Such a test is reported under its former id.
    """
    if new_tests:
        known = set(asked)
        stand_ins = {_without_parameters(name): name for name in asked}
        return {
            test: name if name in known else stand_ins.get(_without_parameters(name), asked[0])
            for name, test in tests.items()
            if name not in left_out
        }
    chosen = {tests[name]: name for name in asked if name in tests}
    if missing := {_without_parameters(name): name for name in asked if name not in tests}:
        for name, test in tests.items():
            if _without_parameters(name) in missing and name not in left_out:
                chosen.setdefault(test, missing[_without_parameters(name)])
    return chosen


def _vanished(asked: list[str], ran: list[str]) -> list[str]:
    """The tests that were not collected under any parameters, as when their module skips itself."""
    families = set(map(_without_parameters, ran))
    return [name for name in asked if _without_parameters(name) not in families]


def _without_parameters(name: str) -> str:
    return name.partition("[")[0]


def _stop(number: int, frame: object) -> NoReturn:
    raise _Stopped
