"""Gives each worker Django test databases of its own, and each cast a fresh copy of them.

A fork copies SQLite in memory by itself, and kalku removes a SQLite file after each cast. Only PostgreSQL needs more.
"""

import contextlib
import hashlib
import importlib
import json
import mmap
import os
from collections.abc import Iterator
from typing import Any

from .outside import sqlite_file
from .wire import UserError
from .workspace import Workspace

_RECORD_BYTES = 1 << 20
# With kalku's suffixes, a name must stay within PostgreSQL's 63 bytes.
_MAX_PREFIX_BYTES = 28
_TEMPLATE = "_template"
_BASELINE = "_baseline"


class Databases:
    """Made by the worker, before it forks."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # How to reach each database that any of the worker's processes made. It has passwords, so it is not a file.
        self._record = mmap.mmap(-1, _RECORD_BYTES)
        # By name: Django's connections to the PostgreSQL databases that this process made.
        self.on_server: dict[str, Any] = {}
        # Whether this process has set up any test database, and any that is not the worker's own.
        self.made = self.some_are_shared = False
        self._ensure_connection: object = None

    def claim(self, creation: Any, *, keep: bool, baseline: bool) -> None:
        """Rename the test database that Django is about to create. Raises UserError."""
        connection, workspace = creation.connection, self._workspace
        name = str(type(creation)._get_test_db_name(creation))
        by_django = workspace.launch["runner"] == "django"
        self.made, self._ensure_connection = True, _base_wrapper().ensure_connection
        self.some_are_shared |= (keep and not by_django) or connection.vendor not in ("sqlite", "postgresql")
        if keep and not by_django:
            return  # the project relies on what an earlier run left in it
        identity = (os.uname().nodename, str(workspace.project), name, connection.alias)
        suffix = f"_kalku{workspace.hello['worker']}_{hashlib.sha256(repr(identity).encode()).hexdigest()[:10]}"
        # A zygote makes its database while the baseline uses its own.
        ending = _BASELINE * baseline
        if connection.vendor == "sqlite":
            file = sqlite_file(name)
            if file and not os.path.realpath(file).startswith(workspace.own_folders):
                name = os.path.join(workspace.temporary, os.path.basename(file) + suffix + ending)
        elif connection.vendor == "postgresql":
            name = name.strip('"').encode()[:_MAX_PREFIX_BYTES].decode(errors="ignore") + suffix
            self._remember(name, connection.settings_dict)
            name += ending
            _drop(connection, name)
            self.on_server[name] = connection
        elif by_django:
            raise UserError(
                f"kalku runs `manage.py test` on SQLite and PostgreSQL, and not on {connection.vendor}."
                ' Install pytest-django, and set runner = "pytest" under [python] in .kalku.toml.'
            )
        creation._get_test_db_name = lambda: name

    def disconnect(self) -> None:
        """Forks must not share a connection. Django connects again when a test needs it."""
        if self.made:
            for connection in importlib.import_module("django.db").connections.all():
                # Django never closes a database in memory.
                if connection.vendor in ("sqlite", "postgresql") and not connection.in_atomic_block:
                    connection.close()
                    if connection.settings_dict["OPTIONS"].get("pool"):
                        connection.close_pool()

    def save(self, snapshot: str) -> None:
        """snapshot is empty, or a digit."""
        for name, connection in self.on_server.items():
            with self._unblocked():
                _copy(connection, name, name + _TEMPLATE + snapshot)

    def restore(self, snapshot: str) -> None:
        for name, connection in self.on_server.items():
            with self._unblocked():
                _copy(connection, name + _TEMPLATE + snapshot, name)

    def destroy(self) -> None:
        """For the worker itself, when its other processes have ended. It imports Django."""
        if not (recorded := self._recorded()):
            return
        importlib.import_module("django.conf").settings.configure(DATABASES={"default": {}, **recorded})
        for name in recorded:
            with contextlib.suppress(Exception):  # the server may be gone, and the next run replaces what is left
                connection = importlib.import_module("django.db").connections[name]
                # With its snapshots, and what this worker made before it was last started again.
                with connection._nodb_cursor() as cursor:
                    cursor.execute("SELECT datname FROM pg_database WHERE left(datname, length(%s)) = %s", [name, name])
                    family = [row[0] for row in cursor.fetchall()]
                for member in family:
                    _drop(connection, member)

    @contextlib.contextmanager
    def _unblocked(self) -> Iterator[None]:
        """Outside a test, pytest-django replaces this method with one that refuses."""
        base = _base_wrapper()
        present, base.ensure_connection = base.ensure_connection, self._ensure_connection
        try:
            yield
        finally:
            base.ensure_connection = present

    def _recorded(self) -> dict[str, Any]:
        recorded: dict[str, Any] = json.loads(self._record[: self._record.find(b"\0", 0)] or b"{}")
        return recorded

    def _remember(self, name: str, settings: dict[str, Any]) -> None:
        entry = {key: settings[key] for key in ("USER", "PASSWORD", "HOST", "PORT")}
        options = {key: value for key, value in settings["OPTIONS"].items() if isinstance(value, str | os.PathLike)}
        entry.update(ENGINE="django.db.backends.postgresql", NAME=name, OPTIONS=options)
        content = json.dumps({**self._recorded(), name: entry}, default=str).encode() + b"\0"
        self._record[: len(content)] = content


def _base_wrapper() -> Any:
    return importlib.import_module("django.db.backends.base.base").BaseDatabaseWrapper


def _drop(connection: Any, name: str) -> None:
    with connection._nodb_cursor() as cursor:
        # A cast that was killed may have left a query running.
        cursor.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s AND usename = current_user",
            [name],
        )
        cursor.execute(f"DROP DATABASE IF EXISTS {connection.ops.quote_name(name)}")


def _copy(connection: Any, source: str, target: str) -> None:
    _drop(connection, target)
    quote = connection.ops.quote_name
    with connection._nodb_cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {quote(target)} TEMPLATE {quote(source)}")
