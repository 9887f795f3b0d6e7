"""The worker's zygotes: started when they are of use, and again when they are lost."""

import contextlib
import os
import traceback

from .django_databases import Databases
from .fixture_zygotes import FixtureZygotes
from .job import AT_COLLECTED, ParkPlan, Point
from .progress import Progress
from .session import Session
from .wire import Wire
from .workspace import Workspace
from .zygote import Process, link_pair


class Zygotes:
    def __init__(self, workspace: Workspace, wire: Wire) -> None:
        self._workspace = workspace
        self._wire = wire
        self.progress = Progress()
        self.databases = Databases(workspace)
        self.with_fixtures = FixtureZygotes(wire)
        self._root: Process | None = None
        self._starting: dict[Point, Process] = {}
        self._parked: dict[Point, Process | None] = {}
        # The points where the baseline found forking safe; None until it has got that far.
        self.fork_points: list[Point] | None = None

    def root(self) -> Process:
        """The zygote that has run none of the project's code."""
        if not self._root:
            ours, theirs = link_pair()
            if not (pid := os.fork()):
                try:
                    ours.close()
                    self._wire.close()
                    Session(self._workspace, self.progress, self.databases).run(theirs)
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(1)
            os.setpgid(pid, pid)
            theirs.close()
            self._root = Process(pid, ours)
        return self._root

    def warm_up(self) -> None:
        """Start collecting in the background, as soon as the baseline has shown that it is of use."""
        if self.fork_points is None:
            self.fork_points = self._workspace.shared("fork_points")
            self._start(AT_COLLECTED)

    def at(self, point: Point) -> Process | None:
        """The zygote at a point, if there can be one. The tree must hold no wekufe.

        This waits for every zygote that is starting: one that is still collecting would import the next wekufe.
        """
        self._start(point)
        while self._starting:
            reached, process = self._starting.popitem()
            self._parked[reached] = None
            with contextlib.suppress(EOFError):
                if process.link.receive().get("parked"):
                    self._parked[reached] = process
            if not self._parked[reached]:
                process.end()
        return self._parked.get(point)

    def await_starting(self, seconds: float) -> None:
        """A zygote that has not reached its point in time is ended, and started again when a cast needs it."""
        for point, process in list(self._starting.items()):
            if not process.link.ready(seconds):
                del self._starting[point]
                process.end()

    def drop(self, *, keep_root: bool = False) -> None:
        children = [*self.with_fixtures.take_all(), *self._starting.values(), *self._parked.values()]
        for process in [*children, None if keep_root else self._root]:
            if process:
                with contextlib.suppress(EOFError, OSError):
                    process.end()
        self._root, self._starting, self._parked = self._root if keep_root else None, {}, {}

    def _start(self, point: Point) -> None:
        if point in (self.fork_points or []) and point not in self._starting and point not in self._parked:
            self._starting[point] = self.root().spawn(ParkPlan(kind="park", at=point))
