"""Tells tests from source, by the patterns of the project's own test runner."""

import enum
import functools
import re
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from .protocol import TestPatterns

_TEST_FOLDERS = {"test", "tests"}
# A folder in which the runner looks for tests may hold source too, unless it has a name like this.
_TEST_ROOT = re.compile(r"(^|[_-])(tests?|testing|specs?)($|[_-])")
_USUAL_NAME = re.compile(r"test_.*|.*_tests?|tests?|conftest")
_USES_FRAMEWORK = re.compile(
    r"^\s*(import|from) (pytest|unittest|doctest|django\.test)\b(?!\.mock| import mock$)"
    r"|^class \w+\(.*TestCase\b|^def load_tests\b",
    re.MULTILINE,
)
# pytest collects any callable with a test's name, also one that is assigned or imported.
_DEFINED_NAMES = re.compile(r"^\s*(?:async )?def (\w+)|^(\w+) =", re.MULTILINE)
_BORROWS_TESTS = re.compile(r"^from \S+ import .*(\*|\btest_|\bTest[A-Z_])|^class Test\w*\(\w", re.MULTILINE)
_ASSERTS = re.compile(r"^\s*(assert\b|self\.assert)", re.MULTILINE)


class Kind(enum.Enum):
    SOURCE = enum.auto()
    # A test, or support for tests.
    TEST = enum.auto()
    # It is named and written as a test, but the project's test command does not run it.
    UNCOLLECTED_TEST = enum.auto()


def is_named_like_test(file: PurePosixPath) -> bool:
    """By the usual conventions alone, with no regard to the project's configuration."""
    return bool(_USUAL_NAME.fullmatch(file.stem)) or not _TEST_FOLDERS.isdisjoint(file.parts)


class FileKinds:
    """Paths are relative to the project, which may itself lie in a folder named tests."""

    def __init__(self, project: Path, patterns: TestPatterns) -> None:
        self._project = project
        self._patterns = patterns
        self._roots = [str(PurePosixPath(path)) for path in patterns["paths"] or ["."]]
        self._is_test_folder = functools.cache(self._holds_tests)

    def of(self, file: PurePosixPath) -> Kind:
        if file.name == "conftest.py" or any(map(self._is_test_folder, file.parents)):
            return Kind.TEST
        named = self._matches_runner(file)
        if not named and not _USUAL_NAME.fullmatch(file.stem):
            return Kind.SOURCE
        text = self._read(file)
        if named and any(map(self._is_root, [file, *file.parents])):
            return Kind.TEST if self._has_tests(text) else Kind.SOURCE
        # Source may have a function such as test_connection, so it takes more to be a test here.
        is_test = _USES_FRAMEWORK.search(text) or (self._has_tests(text) and _ASSERTS.search(text))
        return Kind.UNCOLLECTED_TEST if is_test else Kind.SOURCE

    def _holds_tests(self, folder: PurePosixPath) -> bool:
        """A package of the product may be named test too, as django.test is. It has no tests in it."""
        if folder.name in _TEST_FOLDERS:
            if len(folder.parts) == 1:
                return True
        elif not (self._is_root(folder) and _TEST_ROOT.search(folder.name)):
            return False
        files = (PurePosixPath(path.relative_to(self._project)) for path in (self._project / folder).rglob("*.py"))
        return any(
            (self._matches_runner(file) or _USUAL_NAME.fullmatch(file.stem)) and self._has_tests(self._read(file))
            for file in files
        )

    def _is_root(self, path: PurePosixPath) -> bool:
        return any(fnmatchcase(str(path), root) for root in self._roots)

    def _matches_runner(self, file: PurePosixPath) -> bool:
        return any(
            fnmatchcase(f"/{file}", f"*/{pattern}") if "/" in pattern else fnmatchcase(file.name, pattern)
            for pattern in self._patterns["files"]
        )

    def _has_tests(self, text: str) -> bool:
        names = [defined or assigned for defined, assigned in _DEFINED_NAMES.findall(text)]
        return bool(_USES_FRAMEWORK.search(text) or _BORROWS_TESTS.search(text)) or any(
            name.startswith(pattern) or fnmatchcase(name, pattern)
            for name in names
            for pattern in self._patterns["functions"]
        )

    def _read(self, file: PurePosixPath) -> str:
        path = self._project / file
        return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
