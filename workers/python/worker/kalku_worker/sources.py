"""Tells which test files a test depends on, so that an edit to any other does not make it run again."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from .file_kinds import FileKinds, Kind
from .workspace import Workspace

_WORD = re.compile(r"\w+")
# They can change a test by coming into being.
_IMPLICIT = ("conftest.py", "__init__.py")


def sources_by_file(workspace: Workspace, paths: set[str]) -> dict[str, list[str]]:
    """For each file of collected tests: itself, all support for tests, and the test files that those name."""
    tree, project = workspace.tree, workspace.project
    collected = {Path(path) for path in paths if Path(path).is_relative_to(project)}
    kinds = FileKinds(project, workspace.launch["tests"])
    support = {
        file
        for file in _python_files(project)
        if file not in collected and kinds.of(PurePosixPath(file.relative_to(project))) is not Kind.SOURCE
    }
    by_stem: dict[str, set[Path]] = {}
    for file in collected:
        by_stem.setdefault(file.parent.name if file.stem == "__init__" else file.stem, set()).add(file)
    named = {
        file: {other for word in _words(file) & by_stem.keys() for other in by_stem[word]}
        for file in collected | support
    }
    with_tests = {tree, *(file.parent for file in collected)}
    common = {
        os.path.relpath(file, tree) if file.parent in with_tests else f"{os.path.relpath(file.parent, tree)}/"
        for file in support
    }
    used_by_support = _closure(support, named) & collected
    sources = {}
    for file in collected:
        implicit = {folder / name for folder in file.parents if folder.is_relative_to(tree) for name in _IMPLICIT}
        files = _closure({file}, named) | used_by_support | implicit
        sources[str(file)] = sorted(common | {os.path.relpath(one, tree) for one in files})
    return sources


def _closure(files: set[Path], named: dict[Path, set[Path]]) -> set[Path]:
    found, pending = set(files), list(files)
    while pending:
        new = named[pending.pop()] - found
        found |= new
        pending += new
    return found


def _words(file: Path) -> set[str]:
    return set(_WORD.findall(file.read_text(errors="replace"))) if file.is_file() else set()


def _python_files(project: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(project):
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and name != "site-packages"]
        yield from (Path(folder, name) for name in names if name.endswith(".py"))
