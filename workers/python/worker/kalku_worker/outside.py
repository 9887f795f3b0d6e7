"""Watches, through Python's audit events, for what tests do outside their own process."""

import os
import sys
import tempfile
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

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
    "os.rename": [0, 1],
    "os.link": [1],
    "os.symlink": [1],
    "shutil.rmtree": [0],
    "sqlite3.connect": [0],
}
_EVENTS = _NETWORK | _UNWATCHED | _CHANGES.keys()
# Native code raises no events, but the test framework's own talks to nobody.
_QUIET_NATIVE = sys.stdlib_module_names | {"coverage", "tomli"}


class Outside:
    def __init__(self, workspace: Workspace) -> None:
        self._temporary = os.path.realpath(tempfile.gettempdir()) + os.sep
        self._own = f"{workspace.tree}{os.sep}", self._temporary
        self._cache = os.path.realpath(workspace.bytecode)
        self._written: set[str] = set()
        self._recent: set[str] = set()
        self._modules: set[str] = set()
        # Once true, it stays so: a later test may use what this one opened, or open it when run alone.
        self._shared = False
        self._unwatched = False
        sys.addaudithook(self._audit)

    def left_files(self) -> bool:
        """Whether a file that was written is still there. kalku would remove it from under a zygote."""
        return any(map(os.path.lexists, self._written.difference(self.tool_folders())))

    def tool_folders(self) -> list[str]:
        """The folders such as .benchmarks that were made in the tree. A cast can make them again."""
        tree = self._own[0]
        return [path for path in self._written if path.startswith(tree + ".") and os.path.isdir(path)]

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
        """Since the last call. With lasting, what was started in that time may serve later tests."""
        hermetic = not (self._shared or self._unwatched)
        self._shared = self._shared or (self._unwatched and lasting)
        self._unwatched = False
        return hermetic

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        if event in _NETWORK:
            self._shared = True
        elif event in _UNWATCHED:
            self._unwatched = self._unwatched or leaves_sight(event, arguments)
        elif event != "open" or arguments[2] & _WRITING:
            for position in _CHANGES[event]:
                if _names_a_file(event, arguments, position):
                    self._changed(os.path.realpath(os.fsdecode(arguments[position])))

    def _changed(self, path: str) -> None:
        if path.startswith(("/dev/null", "/dev/tty", self._cache)):
            return
        if not os.path.isdir(path):
            self._written.add(path)
        if not (path + os.sep).startswith(self._temporary + PER_TEST_FOLDER) and path + os.sep != self._temporary:
            self._recent.add(path)
        if not (path + os.sep).startswith(self._own):
            self._shared = True


def leaves_sight(event: str, arguments: tuple[Any, ...]) -> bool:
    """Whether an event starts a process or native code. Importing ctypes looks up the interpreter's own functions."""
    return event in _UNWATCHED and not str(arguments[1:2]).startswith("('Py")


def _names_a_file(event: str, arguments: tuple[Any, ...], position: int) -> bool:
    """Not so a descriptor, or a name within a folder that shutil.rmtree has announced already."""
    within_folder = event in {"os.remove", "os.rmdir"} and arguments[1] not in (-1, None)
    return not (within_folder or isinstance(arguments[position], int) or arguments[position] == ":memory:")


def _is_foreign_native(name: str) -> bool:
    if name == "multiprocessing.popen_spawn_posix":
        return True  # it starts processes without an event
    return name.partition(".")[0] not in _QUIET_NATIVE and module_file(name).endswith(tuple(EXTENSION_SUFFIXES))


def module_file(name: str) -> str:
    """Read without waking a module that loads itself lazily."""
    try:
        return str(object.__getattribute__(sys.modules[name], "__dict__").get("__file__") or "")
    except (AttributeError, KeyError):
        return ""
