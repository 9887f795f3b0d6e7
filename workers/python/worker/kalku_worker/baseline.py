"""Answers `baseline`: compiles the files in scope with probes, and reports what each test reached."""

import contextlib
import os
import re
import sys
from typing import Any

from . import django_guard, entries, leftovers, reach, units
from .baseline_job import BaselinePlan, Collected, Measured, SessionEnded
from .instrument import Infection, instrument
from .job import CollectPlan
from .plain import what_was_tried
from .protocol import Coverage, Site, Suite, Test, Unit
from .sites import FileSites
from .sources import sources_by_file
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

    def run(self, zygotes: Zygotes, wire: Wire, skip: list[str]) -> None:
        measured, ended = self._measure(zygotes, skip)
        # kalku empties TMPDIR and restores the tree next, which must not happen under a zygote that is collecting.
        zygotes.await_starting(seconds=10 + 3 * measured["start_ms"] / 1000)
        for message in self._messages(measured, ended):
            wire.send(message)
        unknown = measured["unknown_module"]
        reason = unknown and f"the tests import {unknown}, which is neither in the repository nor installed"
        wire.send({"type": "baseline", "uncacheable": reason, "traced": ended["traced"]})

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
        sources = sources_by_file(self._workspace, measured["paths"])
        tests: list[Test] = [
            {
                "type": "test",
                "id": test["id"],
                "suite": suite["id"],
                "status": test["status"],
                "message": test["message"],
                "ms": test["ms"],
                "hermetic": test["hermetic"],
                "traced": test["traced"],
                "sees": leftovers.visible_channels(test["leaves"]),
                "leaves": test["leaves"],
                "stateful": bool(test["leaves"]),
                "steps": test["steps"],
                "sources": sources.get(test["path"], []),
                "data": {"file": test["file"], "skips": test["skips"], "fixtures": test["fixtures"]},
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

    def _measure(self, zygotes: Zygotes, skip: list[str]) -> tuple[Measured, SessionEnded]:
        workspace = self._workspace
        os.makedirs(workspace.children, exist_ok=True)
        reach.prepare(workspace.children, self._probed, self._size)
        process = zygotes.root().spawn(BaselinePlan(kind="baseline", skip=set(skip)))
        try:
            collected: Collected = _receive(process, workspace)
            workspace.share("test_ids", collected["ids"])
            workspace.share("fork_points", collected["fork_points"])
            zygotes.warm_up()
            measured: Measured = _receive(process, workspace)
            return measured, _receive_end(process, workspace)
        except EOFError:
            raise _death(process, workspace) from None
        finally:
            process.end()
            reach.finish(workspace.children)


def check_collection(workspace: Workspace, zygotes: Zygotes) -> None:
    """Raises the UserError that a baseline would raise before its first test."""
    process = zygotes.root().spawn(CollectPlan(kind="collect"))
    try:
        _receive(process, workspace)
        process.link.await_close(_MAX_ENDING_SECONDS)
    except EOFError:
        raise _death(process, workspace) from None
    finally:
        process.end()


def _death(process: Process, workspace: Workspace) -> UserError:
    log = workspace.log.read_text(errors="replace")[-1500:]
    return UserError(f"{process.end()} with no defect applied; mend the suite first\n{log}".strip())


def _receive(process: Process, workspace: Workspace) -> Any:
    message = process.link.receive()
    if "error" in message:
        lines = [f"the tests cannot be run: {message['error']}", _fix(message["error"]), what_was_tried(workspace)]
        raise UserError("\n".join(filter(None, lines)))
    return message


def _receive_end(process: Process, workspace: Workspace) -> SessionEnded:
    """Hooks that fail, hang or end the process here may need a plugin that kalku turns off. Casts leave them out."""
    ended: SessionEnded = {"passed": False, "traced": False, "marks": {"reached": [], "unsure": [], "equal": []}}
    with contextlib.suppress(EOFError):
        if process.link.ready(_MAX_ENDING_SECONDS):
            ended = _receive(process, workspace)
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
