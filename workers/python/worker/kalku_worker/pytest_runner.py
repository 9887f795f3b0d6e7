"""Runs tests with the project's own pytest, as a plugin that takes over its loop."""

import contextlib
import os
import sys
import tempfile
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from . import failures, kalku_pytest, pytest_fixtures
from .outside import PER_TEST_FOLDER
from .pytest_ending import EndHooks, watch_shared_teardown
from .suite import Failure, Listener, Outcome, SessionFixture, Test
from .unittest_runner import has_shared_fixture

_FRAMEWORK_FIXTURES = {"pytestconfig", "tmp_path_factory", "tmpdir_factory", "doctest_namespace", "event_loop_policy"}


def run(listener: Listener, arguments: list[str]) -> str:
    """Returns only if pytest gives up before it has collected, and says how."""
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *arguments]
    # Rewriting assertions changes only their messages, and is most of what collecting costs.
    ours = ["--assert=plain", "--tb=short", f"--basetemp={os.path.join(tempfile.gettempdir(), PER_TEST_FOLDER)}"]
    status = pytest.main(ours + arguments, plugins=[_Plugin(listener), kalku_pytest])
    return f"pytest exited with status {int(status)}"


class _Plugin:
    """Collects as pytest does, and is the Runner of the collected tests."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._outcome = Outcome("passed")
        self._described: Failure | None = None
        self._deselected = 0
        # The names of the shared fixtures that have been set up.
        self._shared_fixtures: set[str] = set()
        self._session: pytest.Session
        self._end_hooks: EndHooks
        self.has_end_hooks = False
        self._sets_up_ahead = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self._listener.framework_started()

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file and not self._listener.wants(_file(collector)):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        vars(collector)["repr_failure"] = self._describe
        return None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            failure = self._failure(report)
            self._listener.cannot_load(failure._replace(message=f"{report.nodeid}: {failure.message}"))

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += len(items)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        raise excinfo.value

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        items = session.items
        if self._deselected and not items:
            message = f"pytest deselected all {self._deselected} tests; check -k and -m in addopts and test_args"
            self._listener.cannot_load(Failure(message))
        self._session, self._end_hooks = session, EndHooks(session)
        self.has_end_hooks = self._end_hooks.exist
        self._sets_up_ahead = pytest_fixtures.can_be_set_up_ahead(session)
        watch_shared_teardown(self._shared_fixture_ended)
        self._listener.collected([Test(item.nodeid, _file(item), path=str(item.path)) for item in items], self)

    def pytest_fixture_setup(self, fixturedef: "pytest.FixtureDef[Any]", request: pytest.FixtureRequest) -> None:
        # pytest makes this one for every TestCase, whether or not it has anything to set up.
        if fixturedef.argname.startswith("_unittest_setUpClass_fixture") and not has_shared_fixture(request.cls):
            return
        if fixturedef.scope != "function" and fixturedef.argname not in _FRAMEWORK_FIXTURES:
            self._shared_fixtures.add(fixturedef.argname)
            self._outcome = self._outcome._replace(sets_up_shared_fixture=True, uses_shared_fixture=True)

    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """Like pytest's own, without the reporting. A plugin that implements this hook too comes first."""
        if self.has_end_hooks:
            return None  # they may count the reports
        for report in runtestprotocol(item, log=False, nextitem=nextitem):
            self.pytest_runtest_logreport(report)
        return True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._outcome.status == "failed":
            return
        if report.failed:
            self._outcome = self._outcome._replace(status="failed", failure=self._failure(report))
        elif report.skipped and not hasattr(report, "wasxfail"):
            self._outcome = self._outcome._replace(status="skipped")
        elif report.skipped and "xfail" not in report.keywords:
            self._outcome = self._outcome._replace(status="xfailed")

    def run(self, position: int, following: int | None) -> Outcome:
        items = self._session.items
        item, next_item = items[position], None if following is None else items[following]
        uses_shared = not self._shared_fixtures.isdisjoint(getattr(item, "fixturenames", ()))
        self._outcome, self._described = Outcome("passed", uses_shared_fixture=uses_shared), None
        # pytest's own descriptions of a failure and of a test's location are costly, and only for show.
        vars(item).update(repr_failure=self._describe, _repr_failure_py=self._describe)
        vars(item).setdefault("location", (_file(item), None, item.name))
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
        except MemoryError as error:
            return Outcome("failed", failures.from_exception(error))
        return self._outcome

    def session_fixtures(self, position: int) -> list[SessionFixture]:
        return pytest_fixtures.needed_by(self._session.items[position]) if self._sets_up_ahead else []

    def set_up_session_fixtures(self, position: int) -> None:
        pytest_fixtures.set_up(self._session.items[position])

    def tear_down(self) -> None:
        with contextlib.suppress(BaseException):
            self._session._setupstate.teardown_exact(None)

    def end_session(self, *, passed: bool) -> Failure | None:
        return self._end_hooks.call(passed=passed)

    def _shared_fixture_ended(self, name: str, failure: Failure | None) -> None:
        self._outcome = self._outcome._replace(
            tears_down_shared_fixture=self._outcome.tears_down_shared_fixture or name in self._shared_fixtures,
            teardown_failure=self._outcome.teardown_failure or failure,
        )

    def _describe(self, excinfo: pytest.ExceptionInfo[BaseException], style: object = None) -> str:
        error = excinfo.value
        if isinstance(error, pytest.Collector.CollectError) and error.__cause__:
            error = error.__cause__
        self._described = failures.from_exception(error)
        return self._described.message

    def _failure(self, report: pytest.CollectReport | pytest.TestReport) -> Failure:
        if self._described and report.longrepr == self._described.message:
            return self._described
        return failures.from_text(str(report.longrepr))


def _file(node: pytest.Item | pytest.Collector) -> str:
    return node.nodeid.partition("::")[0]
