"""What pytest does after tests: tearing down shared fixtures, and the project's hooks for the end of the session."""

import functools
from collections.abc import Callable
from typing import Any

import pytest
from _pytest.fixtures import FixtureDef

from . import failures, loader
from .suite import Failure

_END_HOOKS = ("pytest_sessionfinish", "pytest_unconfigure")


def watch_shared_teardown(ended: Callable[[str, Failure | None], None]) -> None:
    """Report each teardown of a shared fixture. pytest itself blames a failure there on the test that is running."""
    finish = FixtureDef.finish

    @functools.wraps(finish)
    def finish_and_report(fixture: "FixtureDef[Any]", request: Any) -> None:
        if fixture.scope == "function" or fixture.cached_result is None:
            finish(fixture, request)
            return
        try:
            finish(fixture, request)
        except pytest.skip.Exception:
            ended(fixture.argname, None)
        except BaseException as error:
            ended(fixture.argname, failures.from_exception(error))
        else:
            ended(fixture.argname, None)

    FixtureDef.finish = finish_and_report  # type: ignore[method-assign,assignment]


class EndHooks:
    """Those of installed plugins are left out: they write reports, or measure what kalku has turned off."""

    def __init__(self, session: pytest.Session) -> None:
        self._session = session
        plugins = session.config.pluginmanager
        hooks = [hook for name in _END_HOOKS for hook in getattr(plugins.hook, name).get_hookimpls()]
        own = [hook.plugin for hook in hooks if loader.is_project_function(hook.function)]
        self.exist = bool(own)
        others = [hook.plugin for hook in hooks if hook.plugin not in own]
        self._finish, self._unconfigure = (plugins.subset_hook_caller(name, others) for name in _END_HOOKS)

    def call(self, *, passed: bool) -> Failure | None:
        if not self.exist:
            return None
        session = self._session
        usual = session.exitstatus = pytest.ExitCode.OK if passed else pytest.ExitCode.TESTS_FAILED
        failure = None
        try:
            self._finish(session=session, exitstatus=usual)
        except pytest.exit.Exception as error:
            failure = Failure(f"pytest_sessionfinish: {error.msg}") if error.returncode else None
        except BaseException as error:
            failure = _unless_clean_exit(error)
        if session.exitstatus not in (usual, pytest.ExitCode.OK):
            failure = failure or Failure(f"pytest_sessionfinish set the exit status to {int(session.exitstatus)}")
        try:
            self._unconfigure(config=session.config)
        except BaseException as error:
            failure = failure or _unless_clean_exit(error)
        return failure


def _unless_clean_exit(error: BaseException) -> Failure | None:
    return None if isinstance(error, SystemExit) and not error.code else failures.from_exception(error)
