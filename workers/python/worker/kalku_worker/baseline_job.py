"""Runs every test on code with probes, and reports what each reached."""

import hashlib
import os
import re
import sys
from itertools import zip_longest
from pathlib import Path
from time import CLOCK_MONOTONIC, clock_gettime
from typing import Literal, NoReturn, TypedDict

from .exit_handlers import ExitHandlers
from .fork_safety import ForkSafety
from .job import AT_COLLECTED, AT_IMPORT, Job, Point
from .leftovers import OUTSIDE, Leftovers
from .outside import Outside, module_file
from .reach import Marks, Tracer
from .redirect import Redirect
from .state import State
from .suite import Failure, Outcome, Runner, SessionFixture, Test
from .workspace import Workspace
from .zygote import Link


class BaselinePlan(TypedDict):
    kind: Literal["baseline"]
    skip: set[str]


class Collected(TypedDict):
    # The points where a zygote can be forked safely.
    fork_points: list[Point]
    ids: list[str]


class MeasuredTest(TypedDict):
    id: str
    file: str
    path: str
    status: Literal["passed", "failed", "skipped"]
    skips: bool
    message: str
    ms: float
    marks: Marks
    steps: int
    hermetic: bool
    traced: bool
    leaves: list[str]
    fixtures: str


class Measured(TypedDict):
    tests: list[MeasuredTest]
    # The files of all collected tests.
    paths: set[str]
    start_marks: Marks
    start_steps: int
    start_ms: float
    # What one test paid for all, and any other may have to pay when it runs alone.
    shared_ms: float
    teardown_ms: float
    tool_folders: list[str]
    reserved_bytes: int
    # A module from a folder that the verdict cache knows nothing of, if the tests imported one.
    unknown_module: str


class SessionEnded(TypedDict):
    passed: bool
    # No test can have run the project's code without its probes.
    traced: bool
    marks: Marks


class BaselineJob(Job):
    """Sends Collected, Measured and SessionEnded, in that order. An error can take the place of the first two."""

    def __init__(
        self, link: Link, plan: BaselinePlan, workspace: Workspace, safety: ForkSafety, exit_handlers: ExitHandlers
    ) -> None:
        super().__init__(link)
        os.register_at_fork(after_in_child=link.close)
        self._workspace = workspace
        self._skip = plan["skip"]
        self._safety = safety
        self._exit_handlers = exit_handlers
        self._tracer = Tracer(workspace.children)
        self._outside = Outside(workspace)
        # For each point that is safe so far: whether start-up had changed anything outside by then.
        self._fork_points: dict[Point, bool] = {}
        # For each session fixture: whether the tree changed during the first test that needed it.
        self._writes_in_tree: dict[SessionFixture, bool] = {}
        self._lap_start = clock_gettime(CLOCK_MONOTONIC)
        safety.note_own_files()

    def before_import(self) -> None:
        if not self._tracer.any_reached():
            self._consider(AT_IMPORT)

    def run(self, tests: dict[str, Test], runner: Runner) -> NoReturn:
        self.link.send(Collected(fork_points=self._safe_points(runner), ids=list(tests)))
        outside, tracer = self._outside, self._tracer
        measured: Measured = {
            "tests": [],
            "paths": {test.path for test in tests.values()},
            "start_marks": tracer.take_marks(),
            "start_steps": tracer.take_steps(),
            "start_ms": self._lap_ms(),
            "shared_ms": 0.0,
            "teardown_ms": 0.0,
            "tool_folders": [os.path.relpath(path, self._workspace.tree) for path in outside.tool_folders()],
            "reserved_bytes": 0,
            "unknown_module": "",
        }
        outside.new_modules()
        outside.was_hermetic(lasting=True)
        outside.changed_files()
        leftovers = Leftovers(State(self._workspace), outside)
        chosen = [test for name, test in tests.items() if name not in self._skip]
        for test, following in zip_longest(chosen, [test.position for test in chosen[1:]]):
            leftovers.before_test()
            self._lap_ms()
            tree_changes = outside.tree_changes
            outcome = runner.run(test.position, following)
            ms = self._lap_ms()
            if outside.new_modules() or outcome.sets_up_shared_fixture:
                measured["shared_ms"] += ms
            elif outcome.tears_down_shared_fixture:
                measured["teardown_ms"] += ms
            fixtures = self._fixtures_key(runner.session_fixtures(test.position), outside.tree_changes > tree_changes)
            measured["tests"].append(self._describe(test, outcome, ms, leftovers, fixtures))
        if outside.may_have_changed_other_files():
            # Any test may look at those files, and os.stat raises no audit event.
            for result in measured["tests"]:
                result["hermetic"] = False
        self._refuse_other_copies()
        measured["reserved_bytes"] = _reserved_bytes()
        measured["unknown_module"] = self._unknown_module()
        self.link.send(measured)

        tracer.take_marks()
        all_passed = all(result["status"] != "failed" for result in measured["tests"])
        passed = not runner.end_session(passed=all_passed)
        ended: SessionEnded = {"passed": passed, "traced": self._traced_so_far(), "marks": tracer.take_marks()}
        self.link.finish(ended, then=self._exit_handlers.run)

    def _traced_so_far(self) -> bool:
        """A process or a text that one test has made may serve all later ones."""
        return not (self._outside.started_process() or self._tracer.source_was_read)

    def _consider(self, point: Point) -> None:
        if self._safety.can_fork() and not self._outside.left_files():
            self._fork_points[point] = self._outside.touched

    def _safe_points(self, runner: Runner) -> list[Point]:
        self._consider(AT_COLLECTED)
        # The first fork to end would remove what start-up made outside, and the others need it.
        cleans_up = runner.has_end_hooks or bool(self._exit_handlers)
        return [point for point, touched in self._fork_points.items() if not (touched and cleans_up)]

    def _fixtures_key(self, fixtures: list[SessionFixture], changed_tree: bool) -> str:
        """Empty if one of them may write in the tree, which kalku would put back under a zygote."""
        writers = [self._writes_in_tree.setdefault(one, changed_tree) for one in fixtures]
        return "" if any(writers) or not fixtures else hashlib.sha256(repr(fixtures).encode()).hexdigest()[:12]

    def _describe(self, test: Test, outcome: Outcome, ms: float, leftovers: Leftovers, fixtures: str) -> MeasuredTest:
        marks, leaves = self._tracer.take_marks(), leftovers.after_test(outcome)
        status: Literal["passed", "failed", "skipped"] = "passed"
        failure = outcome.failure if outcome.status == "failed" else outcome.teardown_failure
        if failure:
            status = "failed"
        elif outcome.status == "skipped" and not marks["reached"]:
            # A test that runs a site before it skips itself can still fail on that site's wekufe.
            status = "skipped"
        return {
            "id": test.id,
            "file": test.file,
            "path": test.path,
            "status": status,
            "skips": outcome.status in ("skipped", "xfailed"),
            "message": failure.message if failure else "",
            "ms": ms,
            "marks": marks,
            "steps": self._tracer.take_steps(),
            "hermetic": OUTSIDE not in leaves,
            "traced": self._traced_so_far(),
            "leaves": leaves,
            "fixtures": fixtures,
        }

    def _lap_ms(self) -> float:
        start, self._lap_start = self._lap_start, clock_gettime(CLOCK_MONOTONIC)
        return (self._lap_start - start) * 1000

    def _refuse_other_copies(self) -> None:
        workspace = self._workspace
        redirect = Redirect(str(workspace.tree), workspace.other_copies)
        names = {os.path.basename(path) for path in workspace.paths}
        for file in map(module_file, list(sys.modules)):
            if os.path.basename(file) in names and redirect.moved(file) in workspace.paths:
                self.refuse(
                    Failure(
                        f"the tests import {file} itself rather than kalku's copy of it, so they would see no"
                        " defect. Stop loading it by an absolute path, or from a .pth file at start-up."
                    )
                )

    def _unknown_module(self) -> str:
        known = self._workspace.known_folders()
        for file in map(module_file, list(sys.modules)):
            if not file.startswith(known) and os.path.isfile(file) and not os.path.realpath(file).startswith(known):
                return file
        return ""


def _reserved_bytes() -> int:
    """Memory that is mapped but unused, such as threads' stacks, which the kernel's limit counts."""
    if sys.platform != "linux":
        return 0
    kilobytes = dict(re.findall(r"(\w+):\s+(\d+) kB", Path("/proc/self/status").read_text()))
    return max(0, int(kilobytes["VmData"]) - int(kilobytes["VmRSS"])) * 1024
