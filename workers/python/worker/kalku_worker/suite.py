"""What a test framework's adapter and the job that it runs for know of each other."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, NoReturn, Protocol


class Failure(NamedTuple):
    message: str
    out_of_memory: bool = False


class Test(NamedTuple):
    id: str
    # What must be collected for it to exist.
    file: str
    # In the list of all tests.
    place: int = 0


class Outcome(NamedTuple):
    status: Literal["passed", "failed", "skipped"]
    failure: Failure = Failure("")
    # It set up a fixture that outlives it.
    shared_setup: bool = False


# Runs the tests at these places in the list of all tests, each as its outcome is asked for.
Run = Callable[[list[int]], Iterator[Outcome]]


class Listener(Protocol):
    def framework_started(self) -> None:
        """The framework has opened its own files, and has not loaded the tests yet."""

    def wants(self, file: str) -> bool: ...

    def cannot_load(self, failure: Failure) -> NoReturn: ...

    def collected(self, tests: list[Test], run: Run) -> NoReturn: ...
