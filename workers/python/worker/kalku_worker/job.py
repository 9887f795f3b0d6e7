"""What a forked test process is to do. The worker sends it a plan, from which the session makes a job."""

from typing import Literal, NoReturn, TypedDict

from .suite import Failure, Runner, Test
from .zygote import Link

# The points of a test run where a zygote can wait: before the first file in scope is imported, and after collection.
Point = Literal["import", "collected"]
AT_IMPORT: Point = "import"
AT_COLLECTED: Point = "collected"


class ParkPlan(TypedDict):
    kind: Literal["park"]
    at: Point


class CollectPlan(TypedDict):
    kind: Literal["collect"]


class Job:
    """The base of all jobs. By itself it runs on to the point parks_at, and becomes the zygote there."""

    def __init__(self, link: Link, parks_at: Point | None = None) -> None:
        self.link = link
        self.parks_at = parks_at

    def wants(self, file: str) -> bool:
        """Whether a file of tests is to be collected."""
        return True

    def before_import(self) -> None:
        """The first file in scope is about to be imported."""

    def run(self, tests: dict[str, Test], runner: Runner) -> NoReturn:
        self.refuse(Failure(f"the session never came to the point {self.parks_at!r}"))

    def refuse(self, failure: Failure) -> NoReturn:
        """End at once, with no more of the project's code run."""
        self.link.finish({"error": failure.message})

    def cannot_load(self, failure: Failure) -> NoReturn:
        self.refuse(failure)

    def interrupted(self, failure: Failure) -> NoReturn:
        """An exception has left the framework."""
        self.cannot_load(failure)


class CollectJob(Job):
    """Shows that the tests can be collected, and runs none."""

    def run(self, tests: dict[str, Test], runner: Runner) -> NoReturn:
        def clean_up() -> None:
            runner.end_session(passed=True)

        self.link.finish({}, then=clean_up)
