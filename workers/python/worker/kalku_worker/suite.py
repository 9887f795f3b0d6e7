"""The interface between a test framework's adapter and the job that runs the tests."""

from typing import Literal, NamedTuple, NoReturn, Protocol


class Failure(NamedTuple):
    message: str
    out_of_memory: bool = False


class Test(NamedTuple):
    id: str
    # What must be collected for it to exist.
    file: str
    # Its position in the list of all tests.
    position: int = 0
    # The file that it was found in.
    path: str = ""


class Outcome(NamedTuple):
    """A shared fixture is one that serves several tests: of a class, a module or the session."""

    # "xfailed" is a test that called pytest.xfail(). An expected failure that is declared on the test has passed.
    status: Literal["passed", "failed", "skipped", "xfailed"]
    failure: Failure = Failure("")
    # The teardown of a shared fixture failed after this test.
    teardown_failure: Failure | None = None
    uses_shared_fixture: bool = False
    sets_up_shared_fixture: bool = False
    tears_down_shared_fixture: bool = False


class SessionFixture(NamedTuple):
    name: str
    # Where it is defined.
    home: str
    # It is known to use nothing outside the process, apart from Django's test databases.
    contained: bool
    may_tear_down: bool


class Runner(Protocol):
    """The collected tests of one framework."""

    # The project has code of its own for the end of the session.
    has_end_hooks: bool

    def run(self, position: int, following: int | None) -> Outcome:
        """Run one test, and tear down the shared fixtures that the following test does not need."""

    def session_fixtures(self, position: int) -> list[SessionFixture]:
        """What a run that starts with this test sets up first, if that can be done ahead of the test."""

    def set_up_session_fixtures(self, position: int) -> None:
        """Raises what the fixtures raise."""

    def tear_down(self) -> None:
        """Tear down every shared fixture, when the run stops before its last test."""

    def end_session(self, *, passed: bool) -> Failure | None:
        """Call the project's hooks for the end of the session."""


class Listener(Protocol):
    def framework_started(self) -> None:
        """The framework has opened its own files, and has not loaded the tests yet."""

    def wants(self, file: str) -> bool: ...

    def cannot_load(self, failure: Failure) -> NoReturn: ...

    def collected(self, tests: list[Test], runner: Runner) -> NoReturn: ...
