"""Records which sites run, in a map of memory that threads and child processes share."""

import builtins
import linecache
import marshal
import mmap
import operator
import os
import sys
from importlib.util import MAGIC_NUMBER
from types import CodeType, FunctionType
from typing import Any, NamedTuple, TypedDict

from . import loader

MARK = "__kalku_mark__"
WATCH = "__kalku_watch__"
OPERATORS = "__kalku_operators__"
STEPS = "__kalku_steps__"
REACHED = 1

_PROBES_FILE = "probes"
_MAP_FILE = "map"
# Between two numbers, or two texts of one type, < and <= differ only when the sides are equal.
_NUMBERS = (int, float, bool)
_TEXTS = (str, bytes)
_EVENTS = {"object.__getattr__", "object.__setattr__", "function.__new__", "exec", "open"}
# What these modules read is run with its probes, or is only searched by kalku.
LOADERS = {"", "importlib._bootstrap_external", "_frozen_importlib_external"} | {
    f"{__package__}.{name}" for name in ("loader", "native_settings", "outside")
}
# These modules seldom run what they read: one shows lines of source, and the other seeks constants to try as inputs.
_SOURCE_READERS = {"linecache", "hypothesis.internal.constants_ast"}
# These quote only lines that have run.
_QUOTERS = {"traceback", "warnings", "_py_warnings"}
# These modules open a file on behalf of their caller.
_OPENERS = {"tokenize", "pathlib", "pathlib._local", "pathlib._abc"}


class Probed(NamedTuple):
    """One file, compiled with probes."""

    marshalled: bytes
    keys: list[int]
    # By a function's first line: the keys of its defaults.
    defaults: dict[int, list[int]]


class Marks(TypedDict):
    """Keys of sites and units. In the shared map, each field is a section with one byte for every key."""

    reached: list[int]
    # Nothing is known of the values at these sites.
    unsure: list[int]
    # An ordering such as < had equal sides.
    equal: list[int]


_SECTIONS = len(Marks.__annotations__)


def merge(one: Marks, other: Marks) -> Marks:
    return {
        "reached": sorted({*one["reached"], *other["reached"]}),
        "unsure": sorted({*one["unsure"], *other["unsure"]}),
        "equal": sorted({*one["equal"], *other["equal"]}),
    }


def ignore_probes() -> None:
    """For a child process of a cast, which can be sent a function with probes in it."""
    setattr(builtins, MARK, lambda key, value: None)
    setattr(builtins, WATCH, lambda key, *operands: operands)
    setattr(builtins, OPERATORS, operator)
    setattr(builtins, STEPS, [0])


def prepare(folder: str, probed: dict[str, Probed], size: int) -> None:
    """Leave each file's probed code and keys, and an empty map, for the processes of a baseline."""
    with open(os.path.join(folder, _PROBES_FILE), "wb") as file:
        marshal.dump((MAGIC_NUMBER, {path: tuple(one) for path, one in probed.items()}), file)
    with open(os.path.join(folder, _MAP_FILE), "wb") as file:
        file.truncate(_SECTIONS * size)


def is_prepared(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, _MAP_FILE))


def finish(folder: str) -> None:
    os.unlink(os.path.join(folder, _MAP_FILE))


class Tracer:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, _PROBES_FILE), "rb") as file:
            magic, probed = marshal.loads(file.read())
        with open(os.path.join(folder, _MAP_FILE), "r+b") as file:
            self._map = mmap.mmap(file.fileno(), 0)
        self._size = len(self._map) // _SECTIONS
        self._files = {path: Probed(*one) for path, one in probed.items()}
        self._by_alias: dict[str, Probed | None] = {}
        setattr(builtins, MARK, self._map.__setitem__)
        self.source_was_read = False
        self._quoted: list[str] = []
        self._steps = [0]
        setattr(builtins, STEPS, self._steps)
        setattr(builtins, WATCH, self._watch)
        setattr(builtins, OPERATORS, operator)
        if magic == MAGIC_NUMBER:
            loader.substitutes.update({path: one.marshalled for path, one in self._files.items()})
        sys.addaudithook(self._audit)

    def any_reached(self) -> bool:
        return bool(self._marked(0))

    def take_marks(self) -> Marks:
        """The marks made since the last call."""
        # Any other reader must then open the file again, and be seen.
        while self._quoted:
            linecache.cache.pop(self._quoted.pop(), None)
        sections = [self._marked(section) for section in range(0, len(self._map), self._size)]
        for section, keys in enumerate(sections):
            for key in keys:
                self._map[section * self._size + key] = 0
        return {"reached": sections[0], "unsure": sections[1], "equal": sections[2]}

    def take_steps(self) -> int:
        """The turns of loops since the last call."""
        steps, self._steps[0] = self._steps[0], 0
        return steps

    def _marked(self, section: int) -> list[int]:
        keys: list[int] = []
        position = section
        while (position := self._map.find(bytes([REACHED]), position + 1, section + self._size)) >= 0:
            keys.append(position - section)
        return keys

    def _watch(self, key: int, left: object, right: object) -> tuple[object, object]:
        """The probed code compares the operands itself, so that no frame of this file is on the stack of a __lt__."""
        kind, other = type(left), type(right)
        if not ((kind in _NUMBERS and other in _NUMBERS) or (kind is other and kind in _TEXTS)):
            self._map[self._size + key] = REACHED
        elif left == right:
            self._map[2 * self._size + key] = REACHED
        return left, right

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """A file that is run or read without its probes may show any of its sites, and a signature its defaults."""
        if event not in _EVENTS:
            return
        match event, *arguments:
            case ("object.__getattr__" | "object.__setattr__", function, "__defaults__" | "__kwdefaults__", *_):
                if type(function) is FunctionType and (file := self._file(function.__code__.co_filename)):
                    self._mark_all(file.defaults.get(function.__code__.co_firstlineno, []))
            case ("exec", CodeType() as code):
                if (file := self._file(code.co_filename)) and not loader.is_substitute(code):
                    self._mark_all(file.keys)
            case _ if recompiled := unprobed_code(event, arguments):
                if file := self._file(recompiled.co_filename):
                    self._mark_all(file.keys)
            case ("open", str() | os.PathLike() as path, *_):
                if (file := self._file(os.path.abspath(os.fsdecode(path)))) and (module := reader()) not in LOADERS:
                    if module == "linecache" and reader(past="linecache") in _QUOTERS:
                        self._quoted.append(os.fsdecode(path))
                        return
                    self.source_was_read = True
                    if module not in _SOURCE_READERS:
                        self._mark_all(file.keys)

    def _file(self, path: str) -> Probed | None:
        if path not in self._by_alias:
            self._by_alias[path] = self._files.get(os.path.realpath(path)) if path.endswith(".py") else None
        return self._by_alias[path]

    def _mark_all(self, keys: list[int]) -> None:
        for key in keys:
            self._map[key] = self._map[self._size + key] = REACHED


def unprobed_code(event: str, arguments: tuple[Any, ...]) -> CodeType | None:
    """The code that an audit event puts into a function, if a library such as typeguard compiled it from the source."""
    match event, *arguments:
        case ("function.__new__", CodeType() as code) | ("object.__setattr__", _, "__code__", CodeType() as code):
            if MARK not in code.co_names and loader.is_recompiled(code):
                return code
    return None


def reader(past: str = "") -> str:
    """The module that is opening a file, or nothing for the interpreter itself."""
    frame = sys._getframe(1).f_back
    while frame and frame.f_globals.get("__name__") in (*_OPENERS, past):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")) if frame else ""
