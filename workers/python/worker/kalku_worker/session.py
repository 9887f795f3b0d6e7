"""The process that runs the project's tests, from its fork off the worker to the job that it ends with.

It can wait as a zygote at three points: at its start, with only the framework imported;
just before the first file in scope is imported; and when the tests are collected.
"""

import gc
import importlib
import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from . import children, failures, loader, witness_observers, zygote
from .baseline_job import BaselineJob, BaselinePlan
from .cast_job import CastJob, CastPlan
from .django_databases import Databases
from .django_guard import DjangoGuard
from .entries import Entries
from .exit_handlers import ExitHandlers
from .fixture_job import FixtureJob, FixturePlan
from .fork_safety import ForkSafety
from .job import AT_COLLECTED, AT_IMPORT, CollectJob, CollectPlan, Job, ParkPlan
from .leftovers import Leftovers
from .outside import Outside
from .progress import Progress
from .redirect import Redirect
from .state import State
from .suite import Failure, Runner, Test
from .swap import LiveCode
from .workspace import WORKER_FOLDER, Workspace


class _NeedsProject(BaseException):
    """The framework imports a file in scope, so the framework cannot be imported ahead of the job."""


class Session:
    def __init__(self, workspace: Workspace, progress: Progress, databases: Databases) -> None:
        self._databases = databases
        self._workspace = workspace
        self._progress = progress
        self._safety = ForkSafety()
        self._live = LiveCode()
        self._exit_handlers = ExitHandlers()
        self._job: Job
        self._state: State | None = None
        self._entries: Entries | None = None
        self._imported = False
        # The job that set up this process's session fixtures ahead of its tests.
        self._fixtures: FixtureJob | None = None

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
        self._safety.note_capture_files()

    def wants(self, file: str) -> bool:
        return self._job.wants(file)

    def cannot_load(self, failure: Failure) -> NoReturn:
        self._job.cannot_load(failure)

    def collected(self, tests: list[Test], runner: Runner) -> NoReturn:
        by_id = by_unique_id(tests)
        self._databases.disconnect()
        if self._job.parks_at == AT_COLLECTED:
            self._park_with_tests({"parked": True}, snapshot="")
        if isinstance(job := self._job, FixtureJob):
            ready = job.set_up(by_id, runner, self._databases, self._exit_handlers)
            self._fixtures = job
            self._park_with_tests(ready, snapshot=str(job.number))
        try:
            self._job.run(by_id, runner)
        except BaseException as error:
            self._job.interrupted(failures.from_exception(error))

    def _park_with_tests(self, message: Mapping[str, object], snapshot: str) -> None:
        self._or_refuse(lambda: self._databases.save(snapshot))
        self._state = None  # an earlier zygote's holds code objects, which the index would find
        self._live.index()
        self._state = State(self._workspace)
        self._park(message)
        # A sealed process cannot reach a database.
        if not isinstance(getattr(self._job, "observer", None), witness_observers.EvaluatingObserver):
            self._or_refuse(lambda: self._databases.restore(snapshot))

    def _before_import(self) -> None:
        if not self._imported:
            self._imported = True
            if self._job.parks_at == AT_IMPORT:
                self._park({"parked": True})
            if not self._databases.on_server:  # forks from here would share them
                self._job.before_import()

    def _claim_database(self, creation: Any, keep: bool) -> None:
        baseline = isinstance(self._job, BaselineJob)
        self._or_refuse(lambda: self._databases.claim(creation, keep=keep, baseline=baseline))

    def _or_refuse(self, prepare_database: Callable[[], None]) -> None:
        """A failure of kalku's own work on a database must not pass for a failed test."""
        try:
            prepare_database()
        except Exception as error:
            self._job.refuse(Failure(f"the test database could not be set up: {error}"))

    def _park(self, message: Mapping[str, object]) -> None:
        self._job.link.send(message)
        self._take_job(self._job.link)

    def _take_job(self, control: zygote.Link) -> None:
        """Become a zygote. Returns in each of its children, which then has its own job."""
        workspace = self._workspace
        link = zygote.serve(control)
        plan: BaselinePlan | CollectPlan | CastPlan | FixturePlan | ParkPlan = link.receive()
        self._safety.clear_output()
        if self._fixtures:
            self._fixtures.enter_fork()
        if plan["kind"] == "baseline":
            self._job = BaselineJob(link, plan, workspace, self._safety, self._exit_handlers)
            return
        if plan["kind"] == "collect":
            self._job = CollectJob(link)
            return
        if not self._entries:
            self._entries = Entries(workspace.hello["shared"], str(workspace.tree), self._progress.step_counter)
        if plan["kind"] == "cast":
            leftovers = (
                Leftovers(self._state, Outside(workspace)) if self._state and plan["watched"] is not None else None
            )
            outside = self._fixtures.outside if self._fixtures else Outside(workspace) if plan["counted"] else None
            self._job = CastJob(
                link, plan, self._live, self._entries, self._progress, self._exit_handlers, leftovers, outside
            )
            if plan["observe"]:
                self._job.observer = witness_observers.observer(workspace, link, plan["path"], plan["observe"])
        elif plan["kind"] == "fixtures":
            self._job = FixtureJob(link, plan, workspace, self._safety)
        else:
            self._job = Job(link, parks_at=plan["at"])

    def _enter_project(self) -> None:
        workspace = self._workspace
        with open(os.devnull, "wb") as nowhere, workspace.log.open("ab") as log:
            os.dup2(nowhere.fileno(), 1)
            os.dup2(log.fileno(), 2)
        os.chdir(workspace.project)
        os.environ["PWD"] = str(workspace.project)
        children.set_up(workspace)
        sys.path[:] = [str(workspace.project), *(entry for entry in sys.path if entry != WORKER_FOLDER)]
        Redirect(str(workspace.tree), workspace.other_copies).install(workspace.import_roots)
        DjangoGuard(workspace.own_folders, lambda failure: self._job.refuse(failure), self._claim_database).install()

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


def by_unique_id(tests: list[Test]) -> dict[str, Test]:
    """Numbers the tests that share an id. It runs in the zygote: a fork that read all tests would copy their pages."""
    seen: Counter[str] = Counter()
    unique = {}
    for position, test in enumerate(tests):
        seen[test.id] += 1
        name = test.id if seen[test.id] == 1 else f"{test.id}[{seen[test.id]}]"
        while name in unique:
            name += "[again]"
        unique[name] = test._replace(id=name, position=position)
    return unique
