"""Patches a library's modules as they load, so that kalku never imports them ahead of the project."""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


class AfterImport:
    def __init__(self, patches: Mapping[str, Callable[[ModuleType], None]]) -> None:
        """patches are by module name. No two hooks may name the same module."""
        self._patches = patches

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        for name in self._patches.keys() & sys.modules.keys():
            self._patches[name](sys.modules[name])

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self._patches or not (spec := PathFinder.find_spec(name, path)) or not spec.loader:
            return None
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            self._patches[name](module)

        vars(spec.loader)["exec_module"] = execute_and_patch
        return spec
