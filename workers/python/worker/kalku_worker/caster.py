"""Answers `cast`: sends each wekufe down the cheapest path that is exact for it."""

from collections.abc import Callable
from pathlib import Path

from . import units
from .baseline_index import BaselineIndex
from .cast_job import CastPlan
from .job import AT_COLLECTED, AT_IMPORT
from .patch import Patch
from .protocol import Cast, CastResult, Site
from .supervisor import Supervisor
from .swap import Swap
from .wire import Wire
from .workspace import Workspace
from .zygote import Process
from .zygotes import Zygotes

# Above this, shared fixtures cost too much to be set up again and again by tests that come in any order.
_CHEAP_FIXTURES_MS = 50
_LONG_RUN_MS = 100


class Caster:
    def __init__(
        self, workspace: Workspace, zygotes: Zygotes, wire: Wire, baseline: BaselineIndex, keys: dict[str, units.Keys]
    ) -> None:
        """keys holds the keys of each file's traced units."""
        self._workspace = workspace
        self._zygotes = zygotes
        self._wire = wire
        self._baseline = baseline
        self._unit_keys = keys
        self._supervisor = Supervisor(wire, zygotes.progress)
        self._slow_keys = set(baseline.at_start)
        self._originals: dict[Path, bytes] = {}
        self._last_patch: tuple[int, Patch] | None = None
        # The zygotes whose memory kalku has already counted as the worker's own.
        self._announced: set[Process] = set()
        self._position = {test: position for position, test in enumerate(baseline.passing)}
        self._slow_killers: set[str] = set()
        self._entered: set[int] | None = None

    def cast(self, request: Cast) -> CastResult:
        key = request["site"]["key"]
        patch = self._patch(request["site"])
        self._zygotes.warm_up()
        self._entered = set()
        result = None if key in self._slow_keys else self._staged_fast(request, patch)
        if not result:
            self._slow_keys.add(key)
            result = {**self._staged_slow(request, patch), "slow_path": True}
        if skipped := result.get("skipped"):
            result["skipped"] = [test for test in skipped if not self._baseline.passing[test].skips]
        return {**result, "type": "cast", "entered": None if self._entered is None else sorted(self._entered)}

    def _staged_fast(self, request: Cast, patch: Patch) -> CastResult | None:
        def attempt(tests: list[str]) -> CastResult:
            return self._fast_path({**request, "tests": tests}, patch) or {}

        tests = request["tests"]
        first_try = not request["in_order"] and not request["control"]
        if not request["in_order"] and self._baseline.fixtures_ms > _CHEAP_FIXTURES_MS:
            tests = tests[:1] + self._in_order(tests[1:])
        if not (result := attempt(tests)):
            return None
        if result.pop("left", None) == [] and first_try:
            last = max(map(self._position.__getitem__, tests))
            passing = self._baseline.passing
            earlier = [
                test for test in list(passing)[:last] if set(passing[test].leaves) - {"fixtures"} and test not in tests
            ]
            result["settled"] = not earlier or attempt(self._in_order(earlier + tests))["status"] == "passed"
        return self._shortened(result, attempt) if first_try else result

    def _staged_slow(self, request: Cast, patch: Patch) -> CastResult:
        def attempt(tests: list[str]) -> CastResult:
            result = self._slow_path({**request, "tests": tests}, patch)
            if result["status"] == "failed" and not request["control"]:
                self._slow_killers.add(result["test"])
            return result

        tests, first_try = request["tests"], not request["in_order"] and not request["control"]
        if first_try and len(tests) > 1 and tests[0] in self._slow_killers:
            result = attempt(tests[:1])
            if result["status"] != "passed" and not result.get("teardown"):
                return result
        result = attempt(self._in_order(tests))
        return self._shortened(result, attempt) if first_try else result

    def _shortened(self, result: CastResult, attempt: Callable[[list[str]], CastResult]) -> CastResult:
        """kalku repeats all that ran as a control, so it pays to show that the killer fails by itself."""
        if result["status"] != "failed" or result.get("teardown"):
            return result
        if sum(self._baseline.passing[test].ms for test in result["ran"][:-1]) > _LONG_RUN_MS:
            alone = attempt([result["test"]])
            if alone["status"] == "failed" and not alone.get("teardown"):
                return alone
        return result

    def _in_order(self, tests: list[str]) -> list[str]:
        return sorted(tests, key=lambda test: self._position.get(test, 0))

    def _patch(self, site: Site) -> Patch:
        """kalku casts one wekufe several times in a row, so the last one's compiled code is kept."""
        if not self._last_patch or self._last_patch[0] != site["key"]:
            path = self._workspace.tree / site["file"]
            if path not in self._originals:
                self._originals[path] = path.read_bytes()
            patch = Patch(path, self._originals[path], site, self._unit_keys.get(site["file"], {}))
            self._last_patch = site["key"], patch
        return self._last_patch[1]

    def _fast_path(self, request: Cast, patch: Patch) -> CastResult | None:
        """A fork of the collected session gets new code for one function. None where that would not be exact."""
        if not patch.function or not patch.function_code or not (zygote := self._zygotes.at(AT_COLLECTED)):
            return None
        swap: Swap = {
            "lines": (patch.function["first_line"], patch.function["last_line"]),
            "code": None,
            "default": None,
        }
        if not request["control"]:
            swap.update({"code": patch.function_code, "default": patch.default})
            patch.write(patch.aligned)
        for folder in self._baseline.suite["tool_folders"]:
            (self._workspace.tree / folder).mkdir(parents=True, exist_ok=True)
        plan: CastPlan = {**self._plan(request, patch), "swap": swap, "watched": self._tests_to_watch(request)}
        if result := self._run(zygote, plan, request):
            return result
        patch.write(self._originals[patch.path])
        self._wire.send({"type": "compiling"})
        return None

    def _slow_path(self, request: Cast, patch: Patch) -> CastResult:
        """A fork from before the file was imported goes on to collect and run the tests."""
        zygote = self._zygotes.at(AT_IMPORT) or self._zygotes.root()
        plan = self._plan(request, patch)
        if not request["control"]:
            try:
                plan["module_code"] = patch.module_code
            except SyntaxError as error:
                return {"status": "compile_error", "message": f"line {error.lineno}: {error.msg}"}
            patch.write(patch.content)
        tests, passing = request["tests"], self._baseline.passing
        whole_suite = len(tests) >= len(passing)
        plan["left_out"] = self._baseline.failing | (passing.keys() - tests)
        plan["new_tests"] = whole_suite or request["in_order"]
        if len(tests) == 1 and not plan["new_tests"]:
            # Collecting is most of the cost, and one test needs only its own file.
            plan["files"] = {passing[tests[0]].file}
        return {**self._run(zygote, plan, request), "settled": whole_suite}

    def _plan(self, request: Cast, patch: Patch) -> CastPlan:
        ceiling = self._workspace.hello["memory_limit_mb"] << 20
        return {
            "kind": "cast",
            "path": str(patch.path),
            "swap": None,
            "module_code": None,
            "tests": request["tests"],
            "files": None,
            "new_tests": False,
            "left_out": self._baseline.failing,
            "watched": None,
            "cleans_up": not all(self._baseline.passing[test].hermetic for test in request["tests"]),
            "ends_session": self._baseline.suite["ends_cleanly"],
            "memory_bytes": ceiling and ceiling + self._baseline.suite["reserved_bytes"],
        }

    def _tests_to_watch(self, request: Cast) -> set[str] | None:
        """Only a test that runs the wekufe can leave its effect behind. None where watching could spare no test."""
        passing, key = self._baseline.passing, request["site"]["key"]
        if request["control"] or (request["in_order"] and len(request["tests"]) >= len(passing)):
            return None
        infected = {test for test in request["tests"] if passing[test].is_infected_by(key)}
        return None if any(passing[test].leaves for test in infected) else infected

    def _run(self, zygote: Process, plan: CastPlan, request: Cast) -> CastResult:
        # Each attempt gets the whole deadline.
        self._wire.send({"type": "compiling"})
        self._wire.send({"type": "running", "grown": zygote not in self._announced})
        self._announced.add(zygote)
        result = self._supervisor.run(zygote, plan, request.get("loop"))
        if result:
            entered = result.get("entered")
            self._entered = None if self._entered is None or entered is None else self._entered.union(entered)
        return result
