"""Runs `manage.py test`, and takes over when the project's TEST_RUNNER starts its suite."""

import os
import runpy
import sys
import unittest
from types import ModuleType
from typing import Any, NoReturn

from . import failures
from .import_hooks import AfterImport
from .suite import Failure, Listener
from .unittest_runner import Cases, described, flattened

_TEARDOWN_METHODS = {"teardown_databases", "teardown_test_environment"}


def run(listener: Listener, arguments: list[str]) -> str:
    """arguments start with the path of manage.py, or a module. Returns only if Django gives up before the tests."""

    def wrap_get_runner(module: ModuleType) -> None:
        get_runner = module.get_runner
        vars(module)["get_runner"] = lambda *given, **named: _taken_over(get_runner(*given, **named), listener)

    AfterImport({"django.test.utils": wrap_get_runner}).install()
    script = os.path.abspath(arguments[0])
    os.chdir(folder := os.path.dirname(script))
    os.environ["PWD"] = sys.path[0] = folder
    sys.argv = [script, "test", "--noinput", *arguments[1:]]
    listener.framework_started()
    try:
        if arguments[0].endswith(".py"):
            runpy.run_path(script, run_name="__main__")
        else:
            runpy.run_module(arguments[0], run_name="__main__")
    except SystemExit as ending:
        return f"manage.py test exited with status {ending.code}"
    return "manage.py test ran no tests"


def _taken_over(configured: Any, listener: Listener) -> type:
    if not hasattr(configured, "run_suite"):
        message = (
            f"the TEST_RUNNER {configured.__name__} does not extend Django's DiscoverRunner."
            ' If it starts pytest, set runner = "pytest" under [python] in .kalku.toml.'
        )
        listener.cannot_load(Failure(message))
    own = [base for base in configured.__mro__ if not base.__module__.startswith("django.")]
    has_teardown = any(_TEARDOWN_METHODS & vars(base).keys() for base in own)

    class TakenOver(configured):  # type: ignore[misc]
        def __init__(self, *given: object, **named: object) -> None:
            super().__init__(*given, **named)
            self.parallel, self.keepdb = 0, False
            if getattr(self, "shuffle", False) is None:  # --shuffle without a seed
                self.shuffle = 1

        def setup_databases(self, *given: object, **named: object) -> object:
            self.kalku_databases = super().setup_databases(*given, **named)
            return self.kalku_databases

        def run_suite(self, suite: unittest.TestSuite, *given: object, **named: object) -> object:
            # The project's own run_suite may change settings around the run, so it is called too.
            vars(suite)["run"] = lambda *_: _hand_over(suite, listener, self if has_teardown else None)
            return super().run_suite(suite, *given, **named)

    return TakenOver


def _hand_over(suite: unittest.TestSuite, listener: Listener, to_tear_down: Any) -> NoReturn:
    cases = list(flattened(suite))
    for case in cases:
        if type(case).__name__ == "_FailedTest":
            listener.cannot_load(failures.from_text(str(vars(case)["_exception"])))
    listener.collected(list(map(described, cases)), _DjangoCases(cases, to_tear_down))


class _DjangoCases(Cases):
    def __init__(self, cases: list[unittest.TestCase], to_tear_down: Any) -> None:
        """to_tear_down is the TEST_RUNNER if it has a teardown of its own, and otherwise None."""
        super().__init__(cases)
        self._django = to_tear_down
        self.has_end_hooks = to_tear_down is not None

    def end_session(self, *, passed: bool) -> Failure | None:
        if self.has_end_hooks:
            try:
                self._django.teardown_databases(self._django.kalku_databases)
                self._django.teardown_test_environment()
            except Exception as error:
                return failures.from_exception(error)
        return None
