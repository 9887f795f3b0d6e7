"""Sets up a test's session fixtures ahead of it, so that forks of this process need not."""

import _lsprof
import contextlib
import os
import shutil
import sys
from pathlib import Path
from types import CodeType
from typing import Any, Literal, NoReturn, TypedDict

from . import reach
from .django_databases import Databases
from .exit_handlers import ExitHandlers
from .fork_safety import ForkSafety
from .job import Job
from .outside import Outside, foreign_native_packages
from .suite import Runner, SessionFixture, Test
from .workspace import Workspace
from .zygote import Link

_POSTGRESQL_DRIVERS = {"psycopg", "psycopg2", "psycopg_binary", "psycopg_c"}


class FixturePlan(TypedDict):
    kind: Literal["fixtures"]
    test: str
    # Tells the snapshots of this zygote from those of the worker's others.
    number: int


class FixturesReady(TypedDict):
    parked: bool
    # By file in scope: the first lines of the functions that ran. Their wekufe could have changed the fixtures.
    ran: dict[str, set[int]]
    # The fixtures changed something that kalku cannot put back, which later forks rely on.
    touched: bool


class FixtureJob(Job):
    """Sends FixturesReady and becomes a zygote, or else sends an empty message and ends."""

    def __init__(self, link: Link, plan: FixturePlan, workspace: Workspace, safety: ForkSafety) -> None:
        super().__init__(link)
        self.number = plan["number"]
        self.outside = Outside(workspace)
        self._test = plan["test"]
        self._workspace = workspace
        self._safety = safety
        self._snapshot = workspace.scratch / f"temporary{self.number}"
        self._temporary_before = set(os.listdir(workspace.temporary))
        # The set-up ran the project's code in a way that the profiler does not see. None once it is over.
        self._unseen: bool | None = False
        safety.note_own_files()
        sys.addaudithook(self._audit)

    def set_up(
        self, tests: dict[str, Test], runner: Runner, databases: Databases, exit_handlers: ExitHandlers
    ) -> FixturesReady:
        """Returns only if each fork will be as good as a process that set the fixtures up itself."""
        # cProfile would import the module `profile`, and hide a package of that name in the project.
        profiler = _lsprof.Profiler(subcalls=False, builtins=False)
        with contextlib.suppress(BaseException):  # the cast sets them up again, and reports what is wrong
            position = tests[self._test].position
            profiler.enable(subcalls=False, builtins=False)
            runner.set_up_session_fixtures(position)
            profiler.disable()
            databases.disconnect()
            cleans_up = runner.has_end_hooks or bool(exit_handlers)
            if self._can_be_shared(runner.session_fixtures(position), databases, cleans_up=cleans_up):
                ready = FixturesReady(parked=True, ran=self._functions(profiler), touched=self.outside.touched)
                self._unseen = None
                self._put_files_aside()
                return ready
        return self._give_up(runner)

    def enter_fork(self) -> None:
        """Bring back the files, since kalku empties TMPDIR after every cast, and watch what this fork touches."""
        self.outside.touched = False
        for saved in self._snapshot.iterdir():
            path = Path(self._workspace.temporary, saved.name)
            # The runs of one search for a witness follow each other with nothing emptied.
            shutil.rmtree(path, ignore_errors=True)
            path.unlink(missing_ok=True)
            if saved.is_dir() and not saved.is_symlink():
                shutil.copytree(saved, path, symlinks=True)
            else:
                shutil.copy2(saved, path, follow_symlinks=False)

    def _can_be_shared(self, fixtures: list[SessionFixture], databases: Databases, *, cleans_up: bool) -> bool:
        outside = self.outside
        if self._unseen or outside.started_process() or outside.tree_changes or databases.some_are_shared:
            return False
        others = [one for one in fixtures if not (one.contained or (one.name == "django_db_setup" and databases.made))]
        # Native code can reach a server unseen. Django's own databases are put back for each fork.
        if others and foreign_native_packages() - (_POSTGRESQL_DRIVERS if databases.on_server else set()):
            return False
        # The first fork to end would remove what the others need.
        if outside.touched and (cleans_up or any(one.may_tear_down for one in others)):
            return False
        return self._safety.can_fork()

    def _functions(self, profiler: _lsprof.Profiler) -> dict[str, set[int]]:
        by_name: dict[str, set[int]] = {}
        for entry in profiler.getstats():
            if isinstance(entry.code, CodeType):
                by_name.setdefault(entry.code.co_filename, set()).add(entry.code.co_firstlineno)
        ran: dict[str, set[int]] = {path: set() for path in self._workspace.paths}
        for name, lines in by_name.items():
            ran.get(os.path.realpath(name), set()).update(lines)
        return ran

    def _new_files(self) -> list[Path]:
        return [path for path in Path(self._workspace.temporary).iterdir() if path.name not in self._temporary_before]

    def _put_files_aside(self) -> None:
        shutil.rmtree(self._snapshot, ignore_errors=True)
        self._snapshot.mkdir()
        for path in self._new_files():
            shutil.move(path, self._snapshot)

    def _give_up(self, runner: Runner) -> NoReturn:
        runner.tear_down()
        with contextlib.suppress(OSError):
            self._put_files_aside()
        self.link.finish({})

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._unseen is not False:
            return
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            path = os.fsdecode(arguments[0])
            is_source = path.endswith(".py") and os.path.realpath(path) in self._workspace.paths
            self._unseen = is_source and reach.reader() not in reach.LOADERS
        elif event.startswith("_thread.start_"):
            self._unseen = True
