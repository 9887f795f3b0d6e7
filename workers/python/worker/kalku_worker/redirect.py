"""Makes imports find the worker's copy of the project, wherever the environment says it is."""

import contextlib
import os
import sys
from collections.abc import Callable
from importlib.machinery import BuiltinImporter, FrozenImporter, ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed.importlib import PathEntryFinderProtocol


class Redirect:
    def __init__(self, tree: str, others: list[str]) -> None:
        """others are the copies that an editable install may point at."""
        self._tree = tree
        self._others = [other + os.sep for other in others if other != tree]

    def install(self, roots: list[str]) -> None:
        """roots are folders to be searched before installed packages, of which one may be the project."""
        installed = (i for i, entry in enumerate(sys.path) if entry.endswith(("site-packages", "dist-packages")))
        position = next(installed, len(sys.path))
        sys.path[position:position] = roots
        sys.path[:] = [self.moved(entry) or entry for entry in sys.path]
        sys.path_hooks.insert(0, self._path_hook)
        sys.path_importer_cache.clear()
        for finder in sys.meta_path:
            if finder not in (BuiltinImporter, FrozenImporter, PathFinder):
                with contextlib.suppress(AttributeError):
                    finder.find_spec = self._following(finder.find_spec)  # type: ignore[method-assign]

    def moved(self, path: str) -> str | None:
        """The tree's counterpart of a path in another copy."""
        real = os.path.realpath(path) + os.sep
        if real.startswith(self._tree + os.sep) or f"{os.sep}site-packages{os.sep}" in real:
            return None
        for other in self._others:
            if real.startswith(other):
                counterpart = os.path.normpath(os.path.join(self._tree, real.removeprefix(other)))
                return counterpart if os.path.exists(counterpart) else None
        return None

    def _path_hook(self, entry: str) -> "PathEntryFinderProtocol":
        if counterpart := self.moved(entry):
            for hook in sys.path_hooks:
                with contextlib.suppress(ImportError):
                    return hook(counterpart)
        raise ImportError(entry)

    def _following(self, find_spec: Callable[..., ModuleSpec | None]) -> Callable[..., ModuleSpec | None]:
        def find_in_tree(*arguments: object, **keywords: object) -> ModuleSpec | None:
            spec = find_spec(*arguments, **keywords)
            if spec and spec.has_location and spec.origin and (counterpart := self.moved(spec.origin)):
                return spec_from_file_location(spec.name, counterpart)
            return spec

        return find_in_tree
