"""Answers `baseline`, and leaves what casts need to know of it for every worker."""

import os
import re
import sys
from dataclasses import asdict, dataclass

from . import entries, reach, units
from .instrument import Telling, instrument
from .sites import FileSites
from .wire import Message, UserError, Wire
from .workspace import Workspace
from .zygotes import Zygotes


@dataclass
class Findings:
    # The file of each test that passed every time, in the order they ran.
    passing: dict[str, str]
    failing: list[str]
    # The passing tests that leave something that another test could see.
    leaving_state: list[str]
    ms: dict[str, float]
    # Keys of the sites that run before any test.
    at_start: list[int]
    # Made as the tests were collected, from the tree's root.
    tool_folders: list[str]
    shared_ms: float
    reserved_bytes: int


class Baseline:
    def __init__(self, workspace: Workspace, build: Message, found: dict[str, FileSites]) -> None:
        self._workspace = workspace
        # The keys of units follow those of sites.
        self._first_unit = len(build["sites"]) + 1
        self._size = self._first_unit + len(build["units"])
        self._probed: dict[str, reach.Probed] = {}
        self._telling = Telling()
        self._failing: set[str] = set()
        keys = units.keys_by_file(build["units"], self._first_unit)
        for_casts = {}
        for file, file_sites in found.items():
            own = [site for site in build["sites"] if site["file"] == file]
            path = str(workspace.tree / file)
            if file in keys:
                for_casts[file] = units.compiled(file_sites.source.content, path, keys[file])
            self._probed[path] = instrument(file_sites, own, keys.get(file, {}), path, self._telling)
        entries.leave(workspace.hello["shared"], for_casts, self._first_unit, len(build["units"]))

    def run(self, zygotes: Zygotes, wire: Wire) -> None:
        result = self._measure(zygotes)
        tests, at_start = result["tests"], reach.Seen(*result["at_start"])
        self._failing.update(test["id"] for test in tests if test["status"] == "failed")
        passing = [test for test in tests if test["status"] == "passed" and test["id"] not in self._failing]
        findings = Findings(
            passing={test["id"]: test["file"] for test in passing},
            failing=sorted(self._failing),
            leaving_state=[test["id"] for test in passing if test["leaves_state"]],
            ms={test["id"]: test["ms"] for test in passing},
            at_start=at_start.reached,
            tool_folders=result["tool_folders"],
            shared_ms=result["shared_ms"],
            reserved_bytes=result["reserved_bytes"],
        )
        self._workspace.share("findings", asdict(findings))
        if tests:
            suite = self._workspace.launch["runner"]
            overhead = result["start_ms"] + result["shared_ms"]
            wire.send("suite", id=suite, overhead_ms=overhead, **self._sorted_out(at_start))
            for test in tests:
                seen = reach.Seen(*test.pop("seen"))
                wire.send("test", suite=suite, **test, **self._sorted_out(seen))
        wire.send("baseline")

    def _sorted_out(self, seen: reach.Seen) -> Message:
        known = set(seen.reached).difference(seen.unsure)
        return {
            "reached": [key for key in seen.reached if key < self._first_unit],
            "inert": list((known & self._telling.orderings).difference(seen.equal)),
            "changed": [*(known & self._telling.inversions), *seen.equal],
            "entered": [key - self._first_unit for key in seen.reached if key >= self._first_unit],
        }

    def _measure(self, zygotes: Zygotes) -> Message:
        workspace = self._workspace
        os.makedirs(workspace.children, exist_ok=True)
        reach.prepare(workspace.children, self._probed, self._size)
        process = zygotes.root().spawn({"kind": "baseline"})
        try:
            result = process.link.receive()
            if "fork_points" in result:
                workspace.share("fork_points", result["fork_points"])
                zygotes.warm_up()
                result = process.link.receive()
        except EOFError:
            result = {}
        ending = process.end()
        reach.finish(workspace.children)
        if not result:
            log = workspace.log.read_text(errors="replace")[-1500:]
            raise UserError(f"{ending} with no defect applied; mend the suite first\n{log}".strip())
        if "error" in result:
            raise UserError(f"the tests cannot be run: {result['error']}\n{_fix(result['error'])}".strip())
        return result


def _fix(error: str) -> str:
    if missing := re.search(r"No module named '([^'.]+)", error):
        return (
            f"Install the package that provides {missing[1]} for {sys.executable}, or choose"
            " another environment: activate it, or set interpreter under [python] in .kalku.toml."
        )
    if "unrecognized arguments" in error:
        return f"Install the pytest plugin that takes them for {sys.executable}, or take them out."
    return ""
