"""Answers `sites`: decides which files are source, and says what is left out of them and why."""

import re
import sys
from pathlib import PurePosixPath

from . import units
from .file_kinds import FileKinds, Kind
from .protocol import Sites, Skipped
from .sites import FileSites
from .source import Source
from .wire import UserError
from .workspace import Workspace

_SCRIPTS = {"setup.py", "noxfile.py", "manage.py"}
_SCRIPT_FOLDERS = {"doc", "docs", "example", "examples", "bench", "benchmarks"}
_VENDOR_FOLDERS = {"_vendor", "vendored", "site-packages"}
_LEADING_COMMENTS = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*#[^\r\n]*)*")
_GENERATED = re.compile(rb"@generated|#\s*(code |file )?(auto-?)?generated (by|from)|generated.*do not edit", re.I)


class SiteFinder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._kinds = FileKinds(workspace.project, workspace.launch["tests"])
        self._parsed: dict[str, FileSites] = {}

    def without_tests(self, files: list[str]) -> list[str]:
        return [file for file in files if self._kinds.of(self._in_project(file)) is Kind.SOURCE]

    def find(self, files: list[str], spells: list[str]) -> Sites:
        reply: Sites = {"type": "sites", "sites": [], "skipped": [], "units": []}
        for file in files:
            path = self._workspace.tree / file
            # A link's target is a file of its own.
            if path.resolve() != path or (kind := self._kinds.of(self._in_project(file))) is Kind.TEST:
                continue
            if reason := third_party_reason(self._in_project(file), path.read_bytes()):
                reply["skipped"].append({"file": file, "reason": reason})
            elif kind is Kind.UNCOLLECTED_TEST:
                reply["skipped"].append(self._uncollected(file))
            elif is_script(self._in_project(file)):
                if self._may_have_sites(file, spells):
                    reply["skipped"].append({"file": file, "reason": "a build script, an example or documentation"})
            else:
                found = self._parse(file)
                reply["sites"] += [site for site in found.sites.values() if site["spell"] in spells]
                reply["skipped"] += found.skipped
                reply["units"] += units.describe(file, found.source)
        return reply

    def take(self, files: set[str]) -> dict[str, FileSites]:
        """Hand over the syntax trees, which the baseline rewrites."""
        found = {file: self._parse(file) for file in files}
        self._parsed.clear()
        return found

    def _uncollected(self, file: str) -> Skipped:
        runner = self._workspace.launch["runner"]
        setting = "pytest's testpaths or python_files" if runner == "pytest" else "python.test_args in .kalku.toml"
        return {
            "file": file,
            "reason": f"a test that {runner} does not collect",
            "fix": f"include it in {setting}, or list it under run.exclude in .kalku.toml",
        }

    def _may_have_sites(self, file: str, spells: list[str]) -> bool:
        try:
            sites = self._parse(file).sites.values()
        except UserError:
            return True
        return any(site["spell"] in spells and not site["noise"] for site in sites)

    def _parse(self, file: str) -> FileSites:
        if file not in self._parsed:
            try:
                source = Source((self._workspace.tree / file).read_bytes())
            except (SyntaxError, ValueError) as error:
                cause = f":{error.lineno or 1}: {error.msg}" if isinstance(error, SyntaxError) else f": {error}"
                raise UserError(
                    f"{file}{cause}. Python {sys.version.split()[0]} cannot parse this file: mend it,"
                    " use a newer interpreter, or list it under exclude in .kalku.toml."
                ) from error
            self._parsed[file] = FileSites(file, source)
        return self._parsed[file]

    def _in_project(self, file: str) -> PurePosixPath:
        return PurePosixPath(file).relative_to(self._workspace.hello["project"])


def is_script(file: PurePosixPath) -> bool:
    return str(file) in _SCRIPTS or file.parts[0] in _SCRIPT_FOLDERS


def third_party_reason(file: PurePosixPath, content: bytes) -> str:
    """Why nobody in the project wrote this file, if that is so."""
    if not _VENDOR_FOLDERS.isdisjoint(file.parts):
        return "vendored"
    comments = _LEADING_COMMENTS.match(content)
    return "generated" if comments and _GENERATED.search(comments[0]) else ""
