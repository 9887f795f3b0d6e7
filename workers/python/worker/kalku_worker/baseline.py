"""Answers `baseline`: compiles the files in scope with probes, and reports what each test reached."""

import contextlib
import os
import re
import sys
from typing import Any

from . import django_guard, entries, leftovers, reach, units
from .baseline_job import BaselinePlan, Collected, Measured, SessionEnded
from .instrument import Infection, instrument
from .protocol import Coverage, Site, Suite, Test, Unit
from .sites import FileSites
from .wire import UserError, Wire
from .workspace import Workspace
from .zygote import Process
from .zygotes import Zygotes

# How long the project's hooks and exit handlers may take after the last test.
_MAX_ENDING_SECONDS = 60


class Baseline:
    def __init__(
        self, workspace: Workspace, sites: list[Site], traced: list[Unit], found: dict[str, FileSites]
    ) -> None:
        self._workspace = workspace
        # The keys of units follow those of sites.
        self._first_unit = len(sites) + 1
        self._size = self._first_unit + len(traced)
        self._probed: dict[str, reach.Probed] = {}
        self._infection = Infection()
        keys = units.keys_by_file(traced, self._first_unit)
        for_casts = {}
        for file, file_sites in found.items():
            own = [site for site in sites if site["file"] == file]
            path = str(workspace.tree / file)
            for_casts[file] = entries.compile_for_casts(file_sites.source.content, path, keys.get(file, {}))
            self._probed[path] = instrument(file_sites, own, keys.get(file, {}), path, self._infection)
        entries.save(workspace.hello["shared"], for_casts, self._first_unit, len(traced))

    def run(self, zygotes: Zygotes, wire: Wire) -> None:
        measured, ended = self._measure(zygotes)
        # kalku empties TMPDIR and restores the tree next, which must not happen under a zygote that is collecting.
        zygotes.await_starting(seconds=10 + 3 * measured["start_ms"] / 1000)
        for message in self._messages(measured, ended):
            wire.send(message)
        unknown = measured["unknown_module"]
        reason = unknown and f"the tests import {unknown}, which is neither in the repository nor installed"
        wire.send({"type": "baseline", "uncacheable": reason})

    def _messages(self, measured: Measured, ended: SessionEnded) -> list[Suite | Test]:
        if not measured["tests"]:
            return []
        # The end of the session follows whichever test is last, so every test can see what it runs.
        at_start = reach.merge(measured["start_marks"], ended["marks"])
        suite: Suite = {
            "type": "suite",
            "id": self._workspace.launch["runner"],
            "overhead_ms": measured["start_ms"] + measured["shared_ms"] + measured["teardown_ms"],
            "fixtures_ms": measured["shared_ms"],
            "steps": measured["start_steps"],
            "data": {
                "tool_folders": measured["tool_folders"],
                "reserved_bytes": measured["reserved_bytes"],
                "ends_cleanly": ended["passed"],
            },
            **self._coverage(at_start),
        }
        tests: list[Test] = [
            {
                "type": "test",
                "id": test["id"],
                "suite": suite["id"],
                "status": test["status"],
                "message": test["message"],
                "ms": test["ms"],
                "hermetic": test["hermetic"],
                "sees": leftovers.visible_channels(test["leaves"]),
                "leaves": test["leaves"],
                "steps": test["steps"],
                "data": {"file": test["file"], "skips": test["skips"]},
                **self._coverage(test["marks"]),
            }
            for test in measured["tests"]
        ]
        return [suite, *tests]

    def _coverage(self, marks: reach.Marks) -> Coverage:
        known = set(marks["reached"]).difference(marks["unsure"])
        return {
            "reached": [key for key in marks["reached"] if key < self._first_unit],
            "inert": list((known & self._infection.when_equal).difference(marks["equal"])),
            "changed": [*(known & self._infection.always), *marks["equal"]],
            "entered": [key - self._first_unit for key in marks["reached"] if key >= self._first_unit],
        }

    def _measure(self, zygotes: Zygotes) -> tuple[Measured, SessionEnded]:
        workspace = self._workspace
        os.makedirs(workspace.children, exist_ok=True)
        reach.prepare(workspace.children, self._probed, self._size)
        process = zygotes.root().spawn(BaselinePlan(kind="baseline"))
        try:
            collected: Collected = _receive(process)
            workspace.share("fork_points", collected["fork_points"])
            zygotes.warm_up()
            measured: Measured = _receive(process)
            return measured, _receive_end(process)
        except EOFError:
            log = workspace.log.read_text(errors="replace")[-1500:]
            raise UserError(f"{process.end()} with no defect applied; mend the suite first\n{log}".strip()) from None
        finally:
            process.end()
            reach.finish(workspace.children)


def _receive(process: Process) -> Any:
    message = process.link.receive()
    if "error" in message:
        raise UserError(f"the tests cannot be run: {message['error']}\n{_fix(message['error'])}".strip())
    return message


def _receive_end(process: Process) -> SessionEnded:
    """Hooks that fail, hang or end the process here may need a plugin that kalku turns off. Casts leave them out."""
    ended: SessionEnded = {"passed": False, "marks": {"reached": [], "unsure": [], "equal": []}}
    with contextlib.suppress(EOFError):
        if process.link.ready(_MAX_ENDING_SECONDS):
            ended = _receive(process)
            process.link.await_close(_MAX_ENDING_SECONDS)
    return ended


def _fix(error: str) -> str:
    if missing := re.search(r"No module named '([^'.]+)", error):
        return (
            f"Install the package that provides {missing[1]} for {sys.executable}, or choose"
            " another environment: activate it, or set interpreter under [python] in .kalku.toml."
        )
    if "unrecognized arguments" in error:
        return f"Install the pytest plugin that takes them for {sys.executable}, or take them out."
    if "settings are not configured" in error or "AppRegistryNotReady" in error:
        return django_guard.FIX
    return ""
