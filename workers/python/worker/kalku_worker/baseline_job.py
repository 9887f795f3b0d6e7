"""Runs every test on code with probes, and reports what each reached."""

import os
import re
import sys
from pathlib import Path
from time import CLOCK_MONOTONIC, clock_gettime
from typing import NoReturn

from .inherited import Inherited
from .job import AT_COLLECTED, AT_IMPORT, Job
from .outside import Outside, module_file
from .reach import Tracer
from .redirect import Redirect
from .state import State
from .suite import Failure, Run, Test
from .wire import Message
from .workspace import Workspace
from .zygote import Link


class BaselineJob(Job):
    def __init__(self, link: Link, workspace: Workspace, inherited: Inherited) -> None:
        super().__init__(link)
        os.register_at_fork(after_in_child=link.close)
        self._workspace = workspace
        self._inherited = inherited
        self._tracer = Tracer(workspace.children)
        self._outside = Outside(workspace)
        self._fork_points: list[str] = []
        self._lap_start = clock_gettime(CLOCK_MONOTONIC)
        inherited.note_own_files()

    def passing(self, point: str) -> None:
        too_late = point == AT_IMPORT and self._tracer.any_reached()
        if not too_late and self._inherited.can_fork() and not self._outside.left_files():
            self._fork_points.append(point)
        if point == AT_COLLECTED:
            self.link.send({"fork_points": self._fork_points})

    def run(self, tests: dict[str, Test], run: Run) -> NoReturn:
        at_start = self._tracer.take()
        tool_folders = [os.path.relpath(path, self._workspace.tree) for path in self._outside.tool_folders()]
        self._outside.new_modules()
        self._outside.was_hermetic(lasting=True)
        self._outside.changed_files()
        start_ms = self._lap_ms()
        state = State(str(self._workspace.tree))
        self._lap_ms()
        # What one test paid for all, and any other may have to pay when it runs alone.
        shared_ms = 0.0
        results: list[Message] = []
        for test, outcome in zip(tests.values(), run(list(range(len(tests)))), strict=True):
            ms = self._lap_ms()
            if self._outside.new_modules() or outcome.shared_setup:
                shared_ms += ms
            seen = self._tracer.take()
            hermetic = self._outside.was_hermetic(lasting=outcome.shared_setup)
            if in_memory := state.changed():
                state.take_stock()
            left = [in_memory, self._outside.changed_files(), outcome.shared_setup, not hermetic]
            self._lap_ms()
            results.append(
                {
                    "id": test.id,
                    "file": test.file,
                    # A test that runs a site and then skips itself can still fail on its wekufe.
                    "status": "passed" if outcome.status == "skipped" and seen.reached else outcome.status,
                    "message": outcome.failure.message,
                    "ms": ms,
                    "seen": tuple(seen),
                    "hermetic": hermetic,
                    "leaves_state": any(left),
                }
            )
        self._refuse_other_copies()
        self.link.finish(
            {
                "tests": results,
                "at_start": tuple(at_start),
                "tool_folders": tool_folders,
                "start_ms": start_ms,
                "shared_ms": shared_ms,
                "reserved_bytes": _reserved_bytes(),
            }
        )

    def _lap_ms(self) -> float:
        start, self._lap_start = self._lap_start, clock_gettime(CLOCK_MONOTONIC)
        return (self._lap_start - start) * 1000

    def _refuse_other_copies(self) -> None:
        workspace = self._workspace
        redirect = Redirect(str(workspace.tree), workspace.other_copies)
        names = {os.path.basename(path) for path in workspace.paths}
        for file in map(module_file, list(sys.modules)):
            if os.path.basename(file) in names and redirect.moved(file) in workspace.paths:
                self.cannot_load(
                    Failure(
                        f"the tests import {file} itself rather than kalku's copy of it, so they would see no"
                        " defect. Stop loading it by an absolute path, or from a .pth file at start-up."
                    )
                )


def _reserved_bytes() -> int:
    """Memory that is mapped but unused, such as threads' stacks, which the kernel's limit counts."""
    if sys.platform != "linux":
        return 0
    kilobytes = dict(re.findall(r"(\w+):\s+(\d+) kB", Path("/proc/self/status").read_text()))
    return max(0, int(kilobytes["VmData"]) - int(kilobytes["VmRSS"])) * 1024
