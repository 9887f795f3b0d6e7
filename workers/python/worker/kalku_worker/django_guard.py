"""Keeps tests off a Django project's real database.

`manage.py test` and pytest-django point Django at a test database. Without them, tests use the database
of the settings, and a TransactionTestCase empties it. django.go recognises most such projects from
their files. This module stops the others when they connect.
"""

import functools
import os
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NoReturn

from .import_hooks import AfterImport
from .outside import sqlite_file
from .suite import Failure

FIX = (
    'For `manage.py test`, set runner = "django" under [python] in .kalku.toml.'
    " Install pytest-django and set DJANGO_SETTINGS_MODULE in pytest's configuration to use pytest instead."
)
# Django's alias for a connection to the server alone, through which it creates and drops test databases.
_SERVER_ALIAS = "__no_db__"


class DjangoGuard:
    """Wraps two of Django's methods."""

    def __init__(
        self, own_folders: tuple[str, ...], refuse: Callable[[Failure], NoReturn], claim: Callable[[Any, bool], None]
    ) -> None:
        """A SQLite file in own_folders is kalku's to throw away.

        claim is called before a test database is created, with Django's object for that and its keepdb.
        """
        self._own_folders = own_folders
        self._refuse = refuse
        self._claim = claim
        self._creating = False
        self._created: set[str] = set()

    def install(self) -> None:
        patches = {
            "django.db.backends.base.base": self._guard_connect,
            "django.db.backends.base.creation": self._note_creation,
        }
        AfterImport(patches).install()

    def _guard_connect(self, module: ModuleType) -> None:
        connect = module.BaseDatabaseWrapper.connect

        @functools.wraps(connect)
        def guarded(connection: Any) -> object:
            name = str(connection.settings_dict["NAME"])
            # pytest-django blocks the real database itself, unless the project asks for it.
            managed = "pytest_django.plugin" in sys.modules or self._creating or name in self._created
            if not (
                managed
                or connection.alias == _SERVER_ALIAS
                or is_test_database(connection.vendor, connection.settings_dict, self._own_folders)
            ):
                message = f"they would use Django's real database {name!r}, since nothing set up a test database."
                self._refuse(Failure(f"{message} {FIX}"))
            return connect(connection)

        module.BaseDatabaseWrapper.connect = guarded

    def _note_creation(self, module: ModuleType) -> None:
        create = module.BaseDatabaseCreation.create_test_db

        @functools.wraps(create)
        def noted(creation: object, *arguments: object, **keywords: object) -> object:
            self._creating = True
            try:
                self._claim(creation, bool(keywords.get("keepdb")))
                name = create(creation, *arguments, **keywords)
            finally:
                self._creating = False
            self._created.add(str(name))
            return name

        module.BaseDatabaseCreation.create_test_db = noted


def is_test_database(vendor: str, settings: Mapping[str, Any], own_folders: tuple[str, ...]) -> bool:
    """Whether one entry of DATABASES names a database that is meant to be thrown away."""
    name = str(settings["NAME"] or "")
    if vendor == "sqlite":
        file = sqlite_file(name)
        if not file or os.path.realpath(file).startswith(own_folders):
            return True
    elif name.startswith("test_"):
        return True
    return name == str(settings.get("TEST", {}).get("NAME"))
