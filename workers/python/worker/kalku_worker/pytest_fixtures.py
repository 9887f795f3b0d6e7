"""The session fixtures with which pytest would begin, if a test ran first."""

import inspect
import warnings
from typing import Any

import pytest

from . import loader
from .suite import SessionFixture

# The session fixtures of these packages use no file or service, apart from Django's test databases.
_CONTAINED = {"_pytest", "anyio", "faker", "pytest_asyncio", "pytest_base_url", "pytest_django", "xdist"}
_DATABASE = "django_db_setup"
# These hooks come before a test's fixtures, which may rely on what they do.
_EARLIER_HOOKS = ("pytest_runtest_protocol", "pytest_runtest_setup")


def can_be_set_up_ahead(session: pytest.Session) -> bool:
    hooks = [hook for name in _EARLIER_HOOKS for hook in getattr(session.config.hook, name).get_hookimpls()]
    return not any(loader.is_project_function(hook.function) for hook in hooks)


def needed_by(item: pytest.Item) -> list[SessionFixture]:
    """In the order of their set-up. It is empty if one of them has parameters, or if none is worth keeping."""
    definitions = _definitions(item)
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    if any(name in parameters for name in definitions):
        return []
    fixtures = [_described(definition) for overridden in definitions.values() for definition in overridden]
    return fixtures if any(fixture.name == _DATABASE or not fixture.contained for fixture in fixtures) else []


def set_up(item: Any) -> None:
    item.session._setupstate.setup(item.session)
    with warnings.catch_warnings():
        for name in _definitions(item):
            item._request.getfixturevalue(name)
    item._initrequest()


def _definitions(item: Any) -> dict[str, Any]:
    """By name: a session fixture's definition, after those that it overrides."""
    if not hasattr(item, "_fixtureinfo"):
        return {}
    known = item._fixtureinfo.name2fixturedefs
    found = {name: known[name] for name in item.fixturenames if name in known}
    if _DATABASE not in found and _uses_database(item):
        manager = item.session._fixturemanager
        found[_DATABASE] = manager.getfixturedefs(_DATABASE, item if pytest.version_tuple >= (8, 1) else item.nodeid)
    return {name: overridden for name, overridden in found.items() if overridden and overridden[-1].scope == "session"}


def _uses_database(item: Any) -> bool:
    """pytest-django asks for the database only while it sets such a test up."""
    owner = getattr(item, "cls", None)
    is_django_class = any(base.__module__ == "django.test.testcases" for base in getattr(owner, "__mro__", ()))
    return bool(item.get_closest_marker("django_db") or (is_django_class and getattr(owner, "databases", None)))


def _described(definition: Any) -> SessionFixture:
    function = inspect.unwrap(definition.func)
    module = str(getattr(function, "__module__", ""))
    yields = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    return SessionFixture(
        name=definition.argname,
        home=definition.baseid or module,
        contained=module.partition(".")[0] in _CONTAINED,
        may_tear_down=yields or "request" in definition.argnames,
    )
