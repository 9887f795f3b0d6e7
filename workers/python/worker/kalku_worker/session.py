"""The process that runs the project's tests, from its fork off the worker to the job it ends with.

It can stand still as a zygote at three points: at its start, with only the framework imported;
just before the first file in scope is imported; and when the tests are collected.
"""

import gc
import importlib
import os
import sys
from collections import Counter
from collections.abc import Callable
from typing import NoReturn

from . import children, failures, loader, zygote
from .baseline_job import BaselineJob
from .cast_job import CastJob
from .entries import Entries
from .inherited import Inherited
from .job import AT_COLLECTED, AT_IMPORT, Job
from .outside import Outside
from .redirect import Redirect
from .state import State
from .suite import Failure, Run, Test
from .swap import LiveCode
from .workspace import Workspace

_WORKER = os.path.dirname(os.path.dirname(__file__))


class _NeedsProject(BaseException):
    """The framework imports a file in scope, so importing it must wait for the job."""


class Session:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._inherited = Inherited()
        self._live = LiveCode()
        self._job: Job
        self._state: State
        self._entries: Entries | None = None
        self._imported = False

    def run(self, control: zygote.Link) -> NoReturn:
        workspace = self._workspace
        self._enter_project()
        runner = f"{__package__}.{workspace.launch['runner']}_runner"
        self._preload(runner)
        loader.watch(str(workspace.tree), workspace.paths, self._before_import)
        self._take_job(control)
        try:
            ending = importlib.import_module(runner).run(self, workspace.launch["test_args"])
        except BaseException as error:
            self._job.interrupted(failures.from_exception(error))
        sys.stderr.flush()
        self.cannot_load(failures.from_text(f"{ending}\n{workspace.log.read_text(errors='replace')}"))

    def framework_started(self) -> None:
        self._inherited.note_capture_files()

    def wants(self, file: str) -> bool:
        return self._job.wants(file)

    def cannot_load(self, failure: Failure) -> NoReturn:
        self._job.cannot_load(failure)

    def collected(self, tests: list[Test], run: Run) -> NoReturn:
        by_id = _by_unique_id(tests)
        self._pass(AT_COLLECTED)
        try:
            self._job.run(by_id, run)
        except BaseException as error:
            self._job.interrupted(failures.from_exception(error))

    def _before_import(self) -> None:
        if not self._imported:
            self._imported = True
            self._pass(AT_IMPORT)

    def _pass(self, point: str) -> None:
        if self._job.parks_at != point:
            self._job.passing(point)
            return
        if point == AT_COLLECTED:
            self._live.index()
            self._state = State(str(self._workspace.tree))
        self._job.link.send({"parked": True})
        self._take_job(self._job.link)

    def _take_job(self, control: zygote.Link) -> None:
        link = zygote.serve(control)
        order = link.receive()
        self._inherited.rewind()
        if order["kind"] == "baseline":
            self._job = BaselineJob(link, self._workspace, self._inherited)
            return
        self._entries = self._entries or Entries(self._workspace.hello["shared"], str(self._workspace.tree))
        if order["kind"] == "cast":
            traces = self._watch_traces() if order.get("watch") else None
            self._job = CastJob(link, order, self._live, self._entries, traces)
        else:
            self._job = Job(link, parks_at=order["at"])

    def _watch_traces(self) -> Callable[[], bool]:
        outside = Outside(self._workspace)
        return lambda: outside.changed_files() or not outside.was_hermetic(lasting=True) or self._state.changed()

    def _enter_project(self) -> None:
        workspace = self._workspace
        with open(os.devnull, "wb") as nowhere, workspace.log.open("ab") as log:
            os.dup2(nowhere.fileno(), 1)
            os.dup2(log.fileno(), 2)
        os.chdir(workspace.project)
        os.environ["PWD"] = str(workspace.project)
        children.enlist(workspace)
        sys.path[:] = [str(workspace.project), *(entry for entry in sys.path if entry != _WORKER)]
        Redirect(str(workspace.tree), workspace.other_copies).install(workspace.import_roots)

    def _preload(self, runner: str) -> None:
        def refuse() -> None:
            raise _NeedsProject

        before = set(sys.modules)
        loader.watch(str(self._workspace.tree), self._workspace.paths, refuse)
        gc.disable()
        try:
            importlib.import_module(runner)
        except (_NeedsProject, Exception):  # the job tries again, and reports what is wrong
            for name in set(sys.modules) - before:
                del sys.modules[name]
        gc.enable()


def _by_unique_id(tests: list[Test]) -> dict[str, Test]:
    """Made in the zygote: a fork that went through all tests would copy their pages."""
    seen: Counter[str] = Counter()
    unique = {}
    for place, test in enumerate(tests):
        seen[test.id] += 1
        name = test.id if seen[test.id] == 1 else f"{test.id}[{seen[test.id]}]"
        while name in unique:
            name += "[again]"
        unique[name] = Test(name, test.file, place)
    return unique
