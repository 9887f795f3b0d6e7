"""Runs tests as `python -m unittest discover` does."""

import sys
import unittest
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

from . import failures
from .outside import module_file
from .suite import Failure, Listener, Outcome, SessionFixture, Test


def run(listener: Listener, arguments: list[str]) -> str:
    """Returns only if unittest gives up before it has collected, and says how."""
    loader = unittest.TestLoader()

    class Collector:
        def run(self, suite: unittest.TestSuite | unittest.TestCase) -> NoReturn:
            if loader.errors:
                listener.cannot_load(failures.from_text(str(loader.errors[0])))
            cases = list(flattened(suite))
            tests = list(map(described, cases))
            if not sys.warnoptions:
                warnings.simplefilter("default")
            listener.collected(tests, Cases(cases))

    listener.framework_started()
    sys.argv = ["python -m unittest", "discover", *arguments]
    unittest.main(module=None, testLoader=loader, testRunner=Collector(), exit=False)
    return "unittest ran no tests"


def flattened(test: unittest.TestSuite | unittest.TestCase) -> Iterator[unittest.TestCase]:
    if isinstance(test, unittest.TestSuite):
        for member in test:
            yield from flattened(member)
    else:
        yield test


def described(case: unittest.TestCase) -> Test:
    return Test(case.id(), "", path=module_file(type(case).__module__))


class Cases:
    """The Runner of the collected tests."""

    has_end_hooks = False

    def __init__(self, cases: list[unittest.TestCase]) -> None:
        self._cases = cases
        self._result = _Result()
        self._previous: type | None = None
        self._shared = False

    def run(self, position: int, following: int | None) -> Outcome:
        result, kind = self._result, type(self._cases[position])
        next_kind = None if following is None else type(self._cases[following])
        is_first, self._previous = kind is not self._previous, kind
        # A class is set up once. If that fails or skips, its other tests never start, and share that outcome.
        if result.started or is_first:
            result.outcome = Outcome("passed")
        result.started, result.teardown_failure = False, None
        unittest.TestSuite([self._cases[position]]).run(result)
        if next_kind is not kind:
            self._leave_class(next_kind.__module__ if next_kind and next_kind.__module__ == kind.__module__ else "")
        if is_first:
            self._shared = has_shared_fixture(kind)
        shared = self._shared
        return result.outcome._replace(
            teardown_failure=result.teardown_failure,
            uses_shared_fixture=shared,
            sets_up_shared_fixture=shared and is_first,
            tears_down_shared_fixture=shared and next_kind is not kind,
        )

    def session_fixtures(self, position: int) -> list[SessionFixture]:
        return []

    def set_up_session_fixtures(self, position: int) -> None:
        """unittest has none."""

    def tear_down(self) -> None:
        self._leave_class("")

    def end_session(self, *, passed: bool) -> Failure | None:
        return None

    def _leave_class(self, module: str) -> None:
        """unittest tears a class or a module down only when it meets a test of another one, so it is given one."""
        empty_test = type("Boundary", (), {"__module__": module, "__call__": lambda *_: None})()
        unittest.TestSuite([empty_test]).run(self._result)


def has_shared_fixture(kind: type) -> bool:
    own = [vars(base) for base in kind.__mro__ if base is not unittest.TestCase]
    module = sys.modules.get(kind.__module__)
    in_class = any("setUpClass" in names or "tearDownClass" in names for names in own)
    return in_class or hasattr(module, "setUpModule") or hasattr(module, "tearDownModule")


class _Result(unittest.TestResult):
    outcome = Outcome("passed")
    started = False
    teardown_failure: Failure | None = None
    # A suite that takes itself to be nested leaves its class and module set up for the next one.
    _testRunEntered = True

    def startTest(self, test: unittest.TestCase) -> None:
        self.started = True

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        failure = failures.from_exception(err[1])
        # An error outside any test comes with a stand-in that is named after the fixture.
        if not isinstance(test, unittest.TestCase) and str(test).startswith("tearDown"):
            self.teardown_failure = self.teardown_failure or failure
        elif self.outcome.status != "failed":
            self.outcome = Outcome("failed", failure)

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.addError(test, err)

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self.outcome = Outcome("failed", Failure("it passed, but is marked as an expected failure"))

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        if self.outcome.status == "passed":
            self.outcome = Outcome("skipped")
