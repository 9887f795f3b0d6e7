"""Answers `cast`: sends each wekufe down the cheapest path that is exact for it."""

from collections.abc import Callable
from pathlib import Path

from . import units
from .baseline import Findings
from .cast_job import CANNOT_SWAP
from .job import AT_COLLECTED, AT_IMPORT
from .patch import Patch
from .wire import Message, Wire
from .workspace import Workspace
from .zygote import Process
from .zygotes import Zygotes

# Above this, shared fixtures cost too much to be set up again and again by tests that come in any order.
_CHEAP_FIXTURES_MS = 50
_LONG_RUN_MS = 100


class Caster:
    def __init__(self, workspace: Workspace, zygotes: Zygotes, wire: Wire, build: Message) -> None:
        self._entries = units.keys_by_file(build["units"], len(build["sites"]) + 1)
        self._workspace = workspace
        self._zygotes = zygotes
        self._wire = wire
        self._findings = Findings(**workspace.shared("findings"))
        self._position = {test: position for position, test in enumerate(self._findings.passing)}
        self._leaving_state = set(self._findings.leaving_state)
        self._slow_keys = set(self._findings.at_start)
        self._slow_killers: set[str] = set()
        self._originals: dict[Path, bytes] = {}
        self._last: tuple[int, Patch] | None = None
        self._weighed: set[Process] = set()
        # What the processes of the present cast entered; None once one has not told.
        self._entered: set[int] | None = None

    def cast(self, request: Message) -> Message:
        key = request["site"]["key"]
        patch = self._patch(request["site"])
        self._zygotes.warm_up()
        self._entered = set()
        result = None if key in self._slow_keys else self._swapped(request, patch)
        if result is None:
            self._slow_keys.add(key)
            result = {**self._imported(request, patch), "slow_path": True}
        return {**result, "entered": None if self._entered is None else sorted(self._entered)}

    def _patch(self, site: Message) -> Patch:
        if not self._last or self._last[0] != site["key"]:
            path = self._workspace.tree / site["file"]
            if path not in self._originals:
                self._originals[path] = path.read_bytes()
            self._last = site["key"], Patch(path, self._originals[path], site, self._entries.get(site["file"], {}))
        return self._last[1]

    def _swapped(self, request: Message, patch: Patch) -> Message | None:
        """The fast path: a fork of the collected session gets new code for one function."""
        if not patch.unit or not patch.unit_code or not (zygote := self._zygotes.at(AT_COLLECTED)):
            return None
        swap: Message = {"lines": (patch.unit.first_line, patch.unit.last_line)}
        if not request.get("control"):
            swap.update(unit_code=patch.unit_code, default=patch.default)
            patch.write(patch.aligned)

        def attempt(tests: list[str], *, watch: bool = False) -> Message:
            for folder in self._findings.tool_folders:
                (self._workspace.tree / folder).mkdir(parents=True, exist_ok=True)
            return self._run(zygote, {**self._order(patch, tests, whole_suite=False), **swap, "watch": watch})

        tests = request["tests"]
        first_try = not request.get("in_order") and not request.get("control")
        if not request.get("in_order") and self._findings.shared_ms > _CHEAP_FIXTURES_MS:
            tests = tests[:1] + self._in_order(tests[1:])
        result = attempt(tests, watch=first_try and self._leaving_state.isdisjoint(tests))
        if result["status"] == CANNOT_SWAP:
            patch.write(self._originals[patch.path])
            return None
        if result.get("traceless"):
            # These tests left nothing for others to see, but others may have left something for them.
            last = max(map(self._position.__getitem__, tests))
            earlier = [test for test in self._leaving_state if self._position[test] < last]
            result["settled"] = not earlier or attempt(self._in_order(earlier + tests))["status"] == "passed"
        return self._shortened(result, attempt) if first_try else result

    def _imported(self, request: Message, patch: Patch) -> Message:
        """The slow path: a fork from before the file was imported goes on to collect and test."""
        zygote = self._zygotes.at(AT_IMPORT) or self._zygotes.root()
        wekufe: Message = {}
        if not request.get("control"):
            try:
                wekufe["module_code"] = patch.module_code
            except SyntaxError as error:
                return {"status": "compile_error", "message": f"line {error.lineno}: {error.msg}"}
            patch.write(patch.content)

        def attempt(tests: list[str], *, collect_all: bool) -> Message:
            whole_suite = collect_all and len(tests) >= len(self._position)
            order = {**self._order(patch, tests, whole_suite=whole_suite), **wekufe}
            if not collect_all:
                order["files"] = {self._findings.passing.get(test) for test in tests}
            result = self._run(zygote, order)
            if result["status"] == "failed" and not request.get("control"):
                self._slow_killers.add(result["test"])
            return {**result, "settled": whole_suite}

        tests = request["tests"]
        worth_trying = len(tests) == 1 or (tests[0] in self._slow_killers and not request.get("control"))
        if worth_trying and not request.get("in_order"):
            # Collecting is most of the cost, and one test needs only its own file.
            result = attempt(tests[:1], collect_all=False)
            if result["status"] != "passed" or (result["ran"] == tests and len(self._position) > 1):
                return result
        result = attempt(self._in_order(tests), collect_all=True)
        if request.get("in_order") or request.get("control"):
            return result
        return self._shortened(result, lambda alone: attempt(alone, collect_all=False))

    def _shortened(self, result: Message, attempt: Callable[[list[str]], Message]) -> Message:
        """kalku repeats all that ran as a control, so it pays to show that the killer fails by itself."""
        if result["status"] == "failed" and sum(self._findings.ms[test] for test in result["ran"][:-1]) > _LONG_RUN_MS:
            alone = attempt([result["test"]])
            if alone["status"] == "failed":
                return alone
        return result

    def _in_order(self, tests: list[str]) -> list[str]:
        return sorted(tests, key=lambda test: self._position.get(test, 0))

    def _order(self, patch: Patch, tests: list[str], *, whole_suite: bool) -> Message:
        ceiling = self._workspace.hello.get("memory_limit_mb", 0) << 20
        return {
            "kind": "cast",
            "path": str(patch.path),
            "tests": tests,
            "files": None,
            "whole_suite": whole_suite,
            "failing": set(self._findings.failing),
            "memory_bytes": ceiling and ceiling + self._findings.reserved_bytes,
        }

    def _run(self, zygote: Process, order: Message) -> Message:
        # Each attempt gets the whole deadline.
        self._wire.send("compiling")
        self._wire.send("running", grown=zygote not in self._weighed)
        self._weighed.add(zygote)
        process = zygote.spawn(order)
        earlier, self._entered = self._entered, None
        if self._wire.wait(process.link.descriptor):
            # Nothing but abort, or the end of the input, can come during a cast.
            self._wire.receive()
            process.end()
            return {"status": "aborted"}
        try:
            result = process.link.receive()
        except EOFError:
            return {"status": "crashed", "message": process.end()}
        process.end()
        if earlier is not None and result.get("entered") is not None:
            self._entered = earlier.union(result["entered"])
        return result
