"""A pytest plugin that turns off what would spread, measure or shuffle a run, and can narrow it to some tests.

A plain run loads a copy of this file by itself, so it imports nothing of the worker. No test runs inside its hooks.
"""

import json
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

_NEUTRAL_OPTIONS: dict[str, object] = {
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "looponfail": False,
    "cov_source": [],
    "cov_fail_under": None,
    "randomly_seed": 1,
    "usepdb": False,
}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--kalku-choice", help="a JSON file with the fields of a plain request")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    _neutralize(early_config.known_args_namespace)
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, None, None]:
    _neutralize(config.option)
    if file := _choice(config).get("file"):
        config.args[:] = [file]
    yield


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """pytest's own --deselect would also take out every test whose id starts with the same text."""
    choice = _choice(config)
    only, skip = set(choice.get("only", ())), set(choice.get("skip", ()))
    items[:] = [item for item in items if item.nodeid not in skip and (not only or item.nodeid in only)]


def _neutralize(options: object) -> None:
    vars(options).update({name: value for name, value in _NEUTRAL_OPTIONS.items() if hasattr(options, name)})


def _choice(config: pytest.Config) -> Any:
    file = config.getoption("--kalku-choice")
    return json.loads(Path(file).read_bytes()) if file else {}
