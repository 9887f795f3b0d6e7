"""What a forked test process is there to do."""

from typing import NoReturn

from .suite import Failure, Run, Test
from .zygote import Link

AT_IMPORT = "import"
AT_COLLECTED = "collected"


class Job:
    """By itself, the job of going on to a later point and becoming the zygote there."""

    def __init__(self, link: Link, parks_at: str | None = None) -> None:
        self.link = link
        self.parks_at = parks_at

    def wants(self, file: str) -> bool:
        return True

    def passing(self, point: str) -> None:
        """The session has come to a point where a zygote could stand."""

    def run(self, tests: dict[str, Test], run: Run) -> NoReturn:
        self.cannot_load(Failure(f"the session never came to the point {self.parks_at!r}"))

    def cannot_load(self, failure: Failure) -> NoReturn:
        self.link.finish({"error": failure.message})

    def interrupted(self, failure: Failure) -> NoReturn:
        """An exception has left the framework."""
        self.cannot_load(failure)
