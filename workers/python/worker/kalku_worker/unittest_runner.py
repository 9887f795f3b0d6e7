"""Runs tests as `python -m unittest discover` does."""

import sys
import unittest
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

from . import failures
from .suite import Failure, Listener, Outcome, Test


def run(listener: Listener, arguments: list[str]) -> str:
    """Returns only if unittest gives up before it has collected, and says how."""
    loader = unittest.TestLoader()

    class Runner:
        def run(self, suite: unittest.TestSuite | unittest.TestCase) -> NoReturn:
            if loader.errors:
                listener.cannot_load(failures.from_text(str(loader.errors[0])))
            cases = list(_flattened(suite))
            tests = [Test(case.id(), "") for case in cases]
            listener.collected(tests, lambda places: _run([cases[place] for place in places]))

    listener.framework_started()
    sys.argv = ["python -m unittest", "discover", *arguments]
    unittest.main(module=None, testLoader=loader, testRunner=Runner(), exit=False)
    return "unittest ran no tests"


def _flattened(test: unittest.TestSuite | unittest.TestCase) -> Iterator[unittest.TestCase]:
    if isinstance(test, unittest.TestSuite):
        for member in test:
            yield from _flattened(member)
    else:
        yield test


def _run(cases: list[unittest.TestCase]) -> Iterator[Outcome]:
    if not sys.warnoptions:
        warnings.simplefilter("default")
    result = _Result()
    previous = None
    for case in cases:
        same_class = type(case) is type(previous)
        # The class's own set-up is tried once, and its verdict stands for all its tests.
        if result.started or not same_class:
            result.outcome = Outcome("passed")
        result.started = False
        # A suite that believes itself nested leaves classes and modules set up for the next one.
        vars(result)["_testRunEntered"] = case is not cases[-1]
        unittest.TestSuite([case]).run(result)
        previous = case
        yield result.outcome._replace(shared_setup=not same_class and _has_shared_setup(type(case)))


def _has_shared_setup(kind: type) -> bool:
    in_class = any("setUpClass" in vars(base) for base in kind.__mro__ if base is not unittest.TestCase)
    return in_class or hasattr(sys.modules.get(kind.__module__), "setUpModule")


class _Result(unittest.TestResult):
    outcome = Outcome("passed")
    started = False

    def startTest(self, test: unittest.TestCase) -> None:
        self.started = True

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        if self.outcome.status != "failed":
            self.outcome = Outcome("failed", failures.from_exception(err[1]))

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
