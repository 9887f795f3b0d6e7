"""Tells whether a test has left anything in memory for the next one to find.

It watches every object that the project's modules lead to, and the globals of the libraries
that they import. Whatever it cannot look into counts as changed.
"""

import _random
import abc
import functools
import gc
import logging
import operator
import os
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from itertools import chain
from pathlib import PurePosixPath
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from .file_kinds import is_named_like_test
from .native_settings import is_unreadable, native_settings
from .outside import module_file
from .workspace import Workspace

# Beyond this many objects, or references that they hold, looking after each test would cost more than it saves.
_MAX_OBJECTS = 50_000
_MAX_REFERENCES = 250_000
_IMMUTABLE_TYPE = 1 << 8
_NOT_STATE = ("__builtins__", "__loader__", "__spec__", "__warningregistry__", "tearDown_exceptions")
# Native types whose instances never change, by name.
_FIXED = {
    *("NoneType", "NotImplementedType", "ellipsis", "code", "range", "slice", "Pattern", "Struct", "Decimal"),
    *("date", "datetime", "time", "timedelta", "timezone", "ZoneInfo", "version_info", "_abc_data", "lock", "RLock"),
    *("getset_descriptor", "member_descriptor", "method_descriptor", "wrapper_descriptor", "classmethod_descriptor"),
    *("_tuplegetter", "attrgetter", "itemgetter", "methodcaller", "GenericAlias", "UnionType", "ReferenceType"),
}
# Native types that show the garbage collector all of their state.
_TRANSPARENT = {
    *("object", "bool", "int", "float", "complex", "str", "bytes", "tuple", "list", "set", "frozenset", "dict"),
    *("deque", "defaultdict", "OrderedDict", "mappingproxy", "SimpleNamespace", "Generic", "cell", "method"),
    *("builtin_function_or_method", "method-wrapper", "property", "classmethod", "staticmethod", "partial"),
    *("_lru_cache_wrapper", "_lru_list_elem", "ContextVar"),
}
# The state of these modules belongs to the test framework, or is a cache of what they could work out again.
_UNWATCHED = {
    *("_pytest", "pytest", "pluggy", "sys", "importlib", "typing", "typing_extensions", "re", "abc"),
    *("inspect", "linecache", "warnings", "logging", "threading", "tempfile", "gettext", "platform", "pathlib"),
    *("time", "datetime", "ast"),
}
_ATOMS = {type(None), bool, int, float, str, bytes}
_MEMO: type = type(functools.cache(id))


class _Region:
    """Objects that are watched, and what they held at the last snapshot."""

    def __init__(self) -> None:
        self.namespaces: list[dict[str, Any]] = []
        self._containers: list[object] = []
        self._dicts: list[Any] = []
        self._variables: list[ContextVar[object]] = []
        self.before: list[object] = []

    def add(self, thing: object) -> list[object]:
        """Returns the objects that it leads to."""
        if type(thing) is not tuple:
            self._containers.append(thing)
        if issubclass(type(thing), dict):
            self._dicts.append(thing)
        if type(thing) is ContextVar:
            self._variables.append(thing)
            return [*gc.get_referents(thing), thing.get(None)]
        return gc.get_referents(thing)

    def contents(self) -> list[object]:
        namespaces = [namespace.copy() for namespace in self.namespaces]
        for namespace in namespaces:
            for name in _NOT_STATE:
                namespace.pop(name, None)
        return [
            *gc.get_referents(*self._containers, *namespaces),
            # The collector is not shown keys that are strings.
            *chain.from_iterable(map(dict.keys, self._dicts)),
            *(variable.get(...) for variable in self._variables),
        ]

    def changed(self) -> bool:
        now = self.contents()
        return len(now) != len(self.before) or not all(map(operator.is_, now, self.before))


class State:
    def __init__(self, workspace: Workspace) -> None:
        self._tree = f"{workspace.tree}{os.sep}"
        self._sources = set(workspace.files)
        self._project, self._tests, self._libraries = _Region(), _Region(), _Region()
        self._seen: dict[int, object] = {}
        self._modules: set[str] = set()
        self._own: set[str] = set()
        # The libraries that the project's source refers to. Those that only its tests use are not watched.
        self._used = {"os"}
        self._loggers: list[logging.Logger] = [logging.root]
        self._generators: list[_random.Random] = []
        self._settings_before: list[object] = []
        # There is too much to watch, or an object that cannot be looked into. Every test then counts as a change.
        self._gave_up = False
        self.snapshot()

    def snapshot(self) -> None:
        """Make the present the state to compare with."""
        for name in self._new_own_modules():
            self._gave_up = self._gave_up or is_unreadable(module_file(name))
            self._own.add(name)
            file = module_file(name).removeprefix(self._tree)
            is_test = file not in self._sources and is_named_like_test(PurePosixPath(file))
            self._add_module(name, self._tests if is_test else self._project)
        self._modules = set(sys.modules)
        self._walk(self._project, self._watch)
        used = set(self._used)
        self._walk(self._tests, self._watch)
        self._used = used
        for name in used - self._own - {"builtins"}:
            if not self._is_unwatched(name):
                self._add_module(name, self._libraries)
        self._walk(self._libraries, self._watch_in_library)
        self._settings_before = self._settings()

    def changed(self) -> bool:
        return (
            self._gave_up
            or any(region.changed() for region in (self._project, self._tests, self._libraries))
            or self._settings() != self._settings_before
            or (len(sys.modules) != len(self._modules) and bool(self._new_own_modules()))
        )

    def _settings(self) -> list[object]:
        loggers = [(log.level, log.disabled, log.propagate, len(log.handlers)) for log in self._loggers]
        process = (
            os.stat(os.curdir).st_ino,
            threading.active_count(),
            sys.getrecursionlimit(),
            len(sys.meta_path),
            abc.get_cache_token(),
        )
        generators = list(map(_random.Random.getstate, self._generators))
        return [
            process,
            list(sys.path),
            loggers,
            generators,
            native_settings(self._used),
            self._own <= sys.modules.keys(),
        ]

    def _new_own_modules(self) -> list[str]:
        files = {name: module_file(name) for name in sys.modules.keys() - self._modules}
        own = [name for name, file in files.items() if file.startswith(self._tree) and "site-packages" not in file]
        self._modules.update(files.keys() - own)
        return own

    def _add_module(self, name: str, region: _Region) -> None:
        if issubclass(type(module := sys.modules.get(name)), ModuleType):
            namespace = object.__getattribute__(module, "__dict__")
            if id(namespace) not in self._seen:
                self._seen[id(namespace)] = namespace
                region.namespaces.append(namespace)

    def _walk(self, region: _Region, watch: Callable[[Any, _Region], list[object]]) -> None:
        if self._gave_up:
            return
        pending = region.contents()
        while pending and not self._gave_up:
            thing = pending.pop()
            if type(thing) not in _ATOMS and id(thing) not in self._seen:
                self._seen[id(thing)] = thing
                pending += watch(thing, region)
                self._gave_up = self._gave_up or len(self._seen) > _MAX_OBJECTS or len(pending) > _MAX_REFERENCES
        region.before = [] if self._gave_up else region.contents()
        self._gave_up = self._gave_up or len(region.before) > _MAX_REFERENCES

    def _watch(self, thing: Any, region: _Region) -> list[object]:
        """Watch one object, and return those it leads to."""
        kind = type(thing)
        if issubclass(kind, ModuleType):
            self._used.add(object.__getattribute__(thing, "__dict__").get("__name__", ""))
            return []
        if kind is FunctionType:
            self._used.add(str(thing.__module__))
            vars(thing)  # makes its dictionary exist
            # Not the function itself, whose code and defaults a wekufe replaces.
            outer = id(thing.__globals__), id(thing.__builtins__)
            return [part for part in gc.get_referents(thing) if id(part) not in outer]
        if issubclass(kind, logging.Logger):
            self._loggers.append(thing)
            return []
        if kind is _MEMO and _is_in_standard_library(thing):
            return []
        home = _home(thing if issubclass(kind, type) else kind)
        self._used.add(home)
        if issubclass(kind, type):
            return self._watch_class(thing, region) if home in self._own else []
        native = _native_base(kind)
        if native.__name__ in _FIXED or self._is_unwatched(home):
            return []
        if issubclass(kind, _random.Random):
            self._generators.append(thing)
        elif native.__name__ not in _TRANSPARENT and not issubclass(native, BaseException):
            self._gave_up = True
        return region.add(thing)

    def _watch_class(self, kind: type, region: _Region) -> list[object]:
        """unittest keeps notes in the class of a test, which a namespace leaves out."""
        if not any(_home(base) == "unittest.case" for base in kind.__mro__):
            return region.add(kind)
        [namespace] = gc.get_referents(vars(kind))
        self._seen[id(namespace)] = namespace
        region.namespaces.append(namespace)
        return [*region.add(kind), *namespace.values()]

    def _watch_in_library(self, thing: object, region: _Region) -> list[object]:
        kind = type(thing)
        is_code = issubclass(kind, (ModuleType, type, FunctionType, BuiltinFunctionType, CodeType, _MEMO))
        return [] if is_code or self._is_unwatched(_home(kind)) else region.add(thing)

    def _is_unwatched(self, module: str) -> bool:
        return module not in self._own and module.partition(".")[0] in _UNWATCHED


def _is_in_standard_library(memo: Any) -> bool:
    """Such a cache, as that of urlsplit, gives the same whether it is full or empty."""
    home, name = str(getattr(memo, "__module__", "")), getattr(memo, "__name__", "")
    return home.partition(".")[0] in sys.stdlib_module_names and getattr(sys.modules.get(home), name, None) is memo


def _home(kind: type) -> str:
    return str(type.__dict__["__module__"].__get__(kind))


def _native_base(kind: type) -> type:
    """The nearest class that is not written in Python."""
    return next(
        base
        for base in kind.__mro__
        if base.__flags__ & _IMMUTABLE_TYPE or type(vars(base).get("__new__")) is BuiltinFunctionType
    )
