"""Watches, through Python's audit events, for what tests do outside their own process."""

import os
import re
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from . import loader
from .workspace import Workspace

# In the temporary directory: where pytest gives each test a folder of its own.
PER_TEST_FOLDER = "pytest"

_WRITING = os.O_WRONLY | os.O_RDWR
_NETWORK = {"socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg"}
_UNWATCHED = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.fork", "os.forkpty", "ctypes.dlsym"}
# Events that change files, and which of their arguments are paths.
_CHANGES = {
    "open": [0],
    "os.mkdir": [0],
    "os.remove": [0],
    "os.rmdir": [0],
    "os.truncate": [0],
    "os.chmod": [0],
    "os.chown": [0],
    "os.utime": [0],
    "os.rename": [0, 1],
    "os.link": [1],
    "os.symlink": [1],
    "shutil.rmtree": [0],
}
_EVENTS = _NETWORK | _UNWATCHED | _CHANGES.keys() | {"sqlite3.connect"}
_OTHER_EFFECTS = {"socket.__new__", "socket.getaddrinfo", "socket.gethostbyname", "os.kill", "os.killpg"}
# Native code raises no audit events, so it may use any file or service. These modules are known not to.
_QUIET_NATIVE = sys.stdlib_module_names | {
    *("_brotli", "_time_machine", "bcrypt", "charset_normalizer", "coverage", "frozenlist", "greenlet", "markupsafe"),
    *("msgpack", "multidict", "orjson", "propcache", "pydantic_core", "regex", "rpds", "simplejson", "sqlalchemy"),
    *("tomli", "ujson", "wrapt", "yaml", "yarl"),
}
# The modules of the standard library that use files, processes or shared memory without an event.
_UNAUDITED = {"_dbm", "_gdbm", "_posixshmem", "_tkinter", "multiprocessing.popen_spawn_posix"}
# Caches that Hypothesis fills while tests are collected, and fills again if they are gone.
_REMADE = re.compile(r"/\.hypothesis/(constants/|unicode_data/|tmp/|\.gitignore$)")
# SQL with which SQLite opens a further file, also without an event.
_OPENS_DATABASE = re.compile(rb"(?i)\battach\s+(database\b|['\"?:{])|\bvacuum\s+into\b")


class Outside:
    def __init__(self, workspace: Workspace) -> None:
        self._own = workspace.own_folders
        self._tree, self._temporary = self._own
        self._temporary_before = set(os.listdir(self._temporary))
        self._cache = os.path.realpath(workspace.bytecode)
        self._written: set[str] = set()
        self._recent: set[str] = set()
        self._modules: set[str] = set()
        # Something outside is in use. This stays true, since a later test may use what this one opened.
        self._shared = False
        self._unwatched = False
        self._changed_other_files = False
        self._used_sqlite = False
        self._started_process = False
        # How often a file in the tree has been changed.
        self.tree_changes = 0
        # Whether the network, another process or a file outside the tree and TMPDIR has been used at all.
        self.touched = False
        sys.addaudithook(self._audit)

    def left_files(self) -> bool:
        """Whether a file that was written is still there. kalku would remove it from under a zygote."""
        written = [path for path in self._written.difference(self.tool_folders()) if not _REMADE.search(path)]
        return any(map(os.path.lexists, written)) or not self._temporary_before.issuperset(os.listdir(self._temporary))

    def may_have_changed_other_files(self) -> bool:
        """Whether any test has changed a file that kalku does not put back."""
        if self._changed_other_files or not self._used_sqlite:
            return self._changed_other_files
        files = map(Path, filter(loader.is_project_file, map(module_file, list(sys.modules))))
        return any(file.is_file() and _OPENS_DATABASE.search(file.read_bytes()) for file in files)

    def started_process(self) -> bool:
        # That module starts processes without an audit event.
        return self._started_process or "multiprocessing.popen_spawn_posix" in sys.modules

    def tool_folders(self) -> list[str]:
        """The folders such as .benchmarks that were made in the tree. A cast can make them again."""
        return [path for path in self._written if path.startswith(self._tree + ".") and os.path.isdir(path)]

    def changed_files(self) -> bool:
        """Whether, since the last call, files changed that are not one test's own."""
        recent, self._recent = self._recent, set()
        return any(not path.startswith(self._temporary) or os.path.lexists(path) for path in recent)

    def new_modules(self) -> bool:
        """Whether anything was imported since the last call."""
        if len(sys.modules) == len(self._modules):
            return False
        new = sys.modules.keys() - self._modules
        self._modules = set(sys.modules)
        self._shared = self._shared or any(map(_is_foreign_native, new))
        return True

    def was_hermetic(self, *, lasting: bool) -> bool:
        """Whether nothing outside was used since the last call. With lasting, a new process serves later tests too."""
        hermetic = not (self._shared or self._unwatched)
        self._shared = self._shared or (self._unwatched and lasting)
        self._unwatched = False
        return hermetic

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        if event in _NETWORK:
            self._shared = self.touched = True
        elif event in _UNWATCHED:
            if starts_unwatched_code(event, arguments):
                self._unwatched = self.touched = True
                self._started_process = self._started_process or not event.startswith("ctypes.")
        elif event == "sqlite3.connect":
            self._used_sqlite = True
            if file := sqlite_file(os.fsdecode(arguments[0])):
                self._changed(event, os.path.realpath(file))
        elif event != "open" or arguments[2] & _WRITING:
            for position in _CHANGES[event]:
                if _names_a_file(event, arguments, position):
                    self._changed(event, os.path.realpath(os.fsdecode(arguments[position])))

    def _changed(self, event: str, path: str) -> None:
        if path.startswith(("/dev/null", "/dev/tty", "/dev/pts/", self._cache)):
            return
        if not os.path.isdir(path):
            self._written.add(path)
        self.tree_changes += path.startswith(self._tree) and not (event == "os.mkdir" and os.path.isdir(path))
        if not (path + os.sep).startswith(self._temporary + PER_TEST_FOLDER) and path + os.sep != self._temporary:
            self._recent.add(path)
        if not (path + os.sep).startswith(self._own):
            self._shared = self.touched = True
            # Making a folder that exists, as libraries do for their caches, changes nothing.
            self._changed_other_files = self._changed_other_files or not os.path.isdir(path)


def is_effect(event: str, arguments: tuple[Any, ...]) -> bool:
    """Whether an event changes a file, uses the network, or starts or signals a process."""
    if event == "open":
        return bool(arguments[2] & _WRITING)
    if event == "sqlite3.connect":
        return bool(sqlite_file(os.fsdecode(arguments[0])))
    return event in _EVENTS or event in _OTHER_EFFECTS


def starts_unwatched_code(event: str, arguments: tuple[Any, ...]) -> bool:
    """Whether an event starts a process or native code. Importing ctypes looks up the interpreter's own functions."""
    return event in _UNWATCHED and not str(arguments[1:2]).startswith("('Py")


def sqlite_file(database: str) -> str:
    """The file behind a name or a `file:` address that SQLite is given. It is empty for a database in memory."""
    if database.startswith("file:"):
        address = urlsplit(database)
        database = "" if parse_qs(address.query).get("mode") == ["memory"] else unquote(address.path)
    return "" if database == ":memory:" else database


def _names_a_file(event: str, arguments: tuple[Any, ...], position: int) -> bool:
    """False for a descriptor, and for a name within a folder that shutil.rmtree has announced already."""
    within_folder = event in {"os.remove", "os.rmdir"} and arguments[1] not in (-1, None)
    return not (within_folder or isinstance(arguments[position], int))


def foreign_native_packages() -> set[str]:
    return {name.partition(".")[0] for name in list(sys.modules) if _is_foreign_native(name)}


def _is_foreign_native(name: str) -> bool:
    if name in _UNAUDITED:
        return True
    return name.partition(".")[0] not in _QUIET_NATIVE and module_file(name).endswith(tuple(EXTENSION_SUFFIXES))


def module_file(name: str) -> str:
    """The file of a loaded module, read without triggering a module that loads itself lazily."""
    try:
        return str(object.__getattribute__(sys.modules[name], "__dict__").get("__file__") or "")
    except (AttributeError, KeyError):
        return ""
