"""Answers `cast`: sends each wekufe down the cheapest path that is exact for it."""

import itertools
from pathlib import Path

from . import units
from .baseline_index import BaselineIndex
from .cast_job import CastPlan
from .job import AT_COLLECTED, AT_IMPORT
from .patch import Patch
from .protocol import Cast, CastResult, EnclosingFunction, Site
from .supervisor import Supervisor
from .swap import Swap
from .wire import UserError, Wire
from .witness_calls import EvaluatePlan, RecordPlan
from .workspace import Workspace
from .zygote import Process
from .zygotes import Zygotes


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

    def cast(self, request: Cast) -> CastResult:
        key = request["site"]["key"]
        patch = self._patch(request["site"])
        self._zygotes.warm_up()
        if request.get("count"):
            return {**self._without_usual_skips(self._counted(request, patch)), "type": "cast"}
        result = None if key in self._slow_keys else self._fast_path(request, patch)
        if result is None:
            self._slow_keys.add(key)
            result = {**self._slow_path(request, patch), "slow_path": True}
        return {**self._without_usual_skips(result), "type": "cast"}

    def observe(self, site: Site, tests: list[str], plan: RecordPlan | EvaluatePlan, *, control: bool) -> CastResult:
        """A cast or a control for the search for a witness. kalku does not put the file back between these."""
        patch = self._patch(site)
        try:
            return self.cast(Cast(type="cast", site=site, tests=tests, in_order=False, control=control, observe=plan))
        finally:
            if not control:
                patch.write(self._originals[patch.path])
            self._wire.send({"type": "compiling"})

    def passing_tests(self) -> list[str]:
        return list(self._baseline.passing)

    def can_differ(self, site: Site, tests: list[str]) -> bool:
        """False if the baseline saw that the wekufe would change no value in these tests."""
        key, passing = site["key"], self._baseline.passing
        return key in self._baseline.at_start or any(passing[test].is_infected_by(key) for test in tests)

    def how_many_fit(self, tests: list[str], seconds: float) -> int:
        totals = itertools.accumulate(self._baseline.passing[test].ms / 1000 for test in tests)
        return sum(total <= seconds for total in totals)

    def _without_usual_skips(self, result: CastResult) -> CastResult:
        if skipped := result.get("skipped"):
            result["skipped"] = [test for test in skipped if not self._baseline.passing[test].skips]
        return result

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
        if "observe" not in request or request["observe"]["kind"] == "record":
            zygote = self._with_fixtures(zygote, request["tests"][0], patch.path, patch.function)
        swap: Swap = {
            "lines": (patch.function["first_line"], patch.function["last_line"]),
            "code": None,
            "default": None,
        }
        if not request["control"]:
            swap.update({"code": patch.function_code, "default": patch.default})
            patch.write(patch.aligned)
        plan: CastPlan = {**self._plan(request, patch), "swap": swap, "watched": self._tests_to_watch(request)}
        result = self._run_collected(zygote, plan, request)
        if request["control"] and result.get("status", "passed") != "passed":
            # The test may need more of its fixtures than a fork keeps. kalku then judges the wekufe anew.
            self._zygotes.with_fixtures.end(zygote)
        if result:
            return result
        patch.write(self._originals[patch.path])
        self._wire.send({"type": "compiling"})
        return None

    def _counted(self, request: Cast, first: Patch) -> CastResult:
        """The fast path for one wekufe or several, with their runs counted. Raises UserError where it is unfit."""
        sites = [request["site"], *request.get("others", ())]
        patches = [first, *map(self._patch, sites[1:])]
        collected = self._zygotes.at(AT_COLLECTED)
        swaps: dict[int, tuple[str, Swap]] = {}
        zygotes = set()
        for site, patch in zip(sites, patches, strict=True):
            if collected and patch.function and patch.counting_code and not patch.default:
                lines = patch.function["first_line"], patch.function["last_line"]
                swaps[site["key"]] = str(patch.path), {"lines": lines, "code": patch.counting_code, "default": None}
                zygotes.add(self._with_fixtures(collected, request["tests"][0], patch.path, patch.function))
        result: CastResult = {}
        if collected and len({(path, swap["lines"]) for path, swap in swaps.values()}) == len(sites):
            for patch in patches:
                patch.write(patch.aligned_among(patches))
            zygote = collected if collected in zygotes else zygotes.pop()
            result = self._run_collected(zygote, {**self._plan(request, first), "counted": swaps}, request)
        if not result:
            raise UserError("these changes cannot be made by replacing a function each")
        return result

    def _run_collected(self, zygote: Process, plan: CastPlan, request: Cast) -> CastResult:
        for folder in self._baseline.suite["tool_folders"]:
            (self._workspace.tree / folder).mkdir(parents=True, exist_ok=True)
        result = self._run(zygote, plan, request)
        if result.pop("touched", True):
            self._zygotes.with_fixtures.end_exposed(but=None)
        return result

    def _with_fixtures(self, collected: Process, test: str, path: Path, function: EnclosingFunction) -> Process:
        """A zygote that has already done what a cast would begin with, or else the collected one."""
        zygotes, key = self._zygotes.with_fixtures, self._baseline.passing[test].fixtures
        zygotes.start(collected, key, test, seconds=60 + 10 * self._baseline.overhead_ms / 1000)
        return zygotes.find(key, str(path), function) or collected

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
        if (len(tests) == 1 or "observe" in request) and not plan["new_tests"]:
            # Collecting is most of the cost, and one test needs only its own file.
            plan["files"] = {passing[test].file for test in tests}
        return {**self._run(zygote, plan, request), "settled": whole_suite}

    def _plan(self, request: Cast, patch: Patch) -> CastPlan:
        ceiling = self._workspace.hello["memory_limit_mb"] << 20
        return {
            "kind": "cast",
            "path": str(patch.path),
            "observe": request.get("observe"),
            "swap": None,
            "counted": {},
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
        if (
            request["control"]
            or "observe" in request
            or (request["in_order"] and len(request["tests"]) >= len(passing))
        ):
            return None
        infected = {test for test in request["tests"] if passing[test].is_infected_by(key)}
        return None if any(passing[test].leaves_state for test in infected) else infected

    def _run(self, zygote: Process, plan: CastPlan, request: Cast) -> CastResult:
        self._zygotes.with_fixtures.end_exposed(but=zygote)
        self._wire.send({"type": "running", "grown": zygote not in self._announced})
        self._announced.add(zygote)
        return self._supervisor.run(zygote, plan, request.get("loop"))
