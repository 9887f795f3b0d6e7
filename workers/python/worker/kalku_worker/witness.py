"""Answers `witness`: looks for a call whose outcome differs with a wekufe, as the tests make it or varied."""

import base64
import re
from collections.abc import Iterator
from typing import NamedTuple

from . import witness_differences, witness_offer
from .caster import Caster
from .protocol import CastResult, FindWitness, Witnessed
from .witness_calls import Call, EvaluatePlan, Observed, Outcome, Recording, RecordPlan, source_text
from .witness_differences import Difference
from .witness_readers import tests_of_readers
from .witness_variations import Variations
from .workspace import Workspace

# What each run counts for at least. Loading the project again is not part of the search.
_SECONDS_FOR_A_FORK = 0.01
# A wekufe outside any function needs the project loaded again for each batch.
_FIRST_BATCH_AT_IMPORT = 32
_BATCH_GROWTH = 4
_MAX_SEEDS = 12
_VARIATIONS = 1000
_SHRINKING_ROUNDS = 3
_SIMPLER_CALLS = 100
_MAX_CONFIRMATIONS = 3
_MAX_CALL_TEXT = 200
# The share of the time after which no more tests are started, if there are calls to vary.
_SHARE_FOR_TESTS = 0.5


class _Found(NamedTuple):
    call: Call
    difference: Difference
    test: str
    literal: bool


class _Aborted(Exception):
    """kalku has ended the search."""


class Search:
    def __init__(self, workspace: Workspace, caster: Caster, request: FindWitness) -> None:
        self._workspace = workspace
        self._caster = caster
        self._site = request["site"]
        self._content = (workspace.tree / self._site["file"]).read_bytes()
        self._tests = request["tests"] or []
        if not self._site.get("data"):
            constant = self._site["enclosing"].rpartition(".")[2]
            self._tests = tests_of_readers(self._content, constant, caster.passing_tests()) or self._tests
        self._seconds = request.get("ms", 0) / 1000
        self._seccomp = base64.b64decode((request.get("sealed") or {"filter": ""}).get("filter") or "")
        # The time that tests and calls have taken.
        self._spent = 0.0
        self._seen = Recording(calls={}, imports={}, paths={})

    def reply(self) -> Witnessed:
        try:
            found, source = self._among_the_tests_calls(), "tests"
            if not found:
                found, source = self._among_varied_calls(), "varied"
        except _Aborted:
            found = None
        reply: Witnessed = {"type": "witness", "searched": bool(self._seen["calls"])}
        if found:
            call, difference, test, literal = found
            reply["found"] = {
                "call": _shown(call) + (difference.path if difference.aspect == "result" else ""),
                "original": difference.original,
                "changed": difference.changed,
                "from": source,
                "test": test,
            }
            imports, beside = self._seen["imports"], self._seen["paths"][test]
            if literal and (
                offered := witness_offer.offer(self._workspace, self._site, call, difference, imports, beside)
            ):
                reply["offered"] = offered
        return reply

    def _among_the_tests_calls(self) -> _Found | None:
        for tests in self._batches():
            original = self._record(tests, control=True)
            for field in ("calls", "imports", "paths"):
                self._seen[field].update(original[field])  # type: ignore[arg-type]
            if not original["calls"] or not self._caster.can_differ(self._site, tests):
                continue
            changed = self._record(tests, control=False)
            if next(_differences(original, changed, original), None):
                found = _differences(original, changed, self._record(tests, control=True))
                if best := min(found, key=lambda pair: pair[0], default=None):
                    return best[1]
        return None

    def _batches(self) -> Iterator[list[str]]:
        """Each grows, and holds what the baseline says will fit in the time."""
        waiting, size = self._tests, 1 if self._site.get("data") else _FIRST_BATCH_AT_IMPORT
        while waiting:
            seconds = self._seconds * (_SHARE_FOR_TESTS if self._seeds() else 1) - self._spent
            count = max(self._caster.how_many_fit(waiting[:size], seconds / 2), waiting is self._tests)
            if not count:
                return
            yield waiting[:count]
            waiting, size = waiting[count:], size * _BATCH_GROWTH

    def _record(self, tests: list[str], *, control: bool) -> Recording:
        function = self._site.get("data")
        name = self._site["enclosing"].rpartition(".")[2]
        plan = RecordPlan(
            kind="record", function=(function["first_line"], function["last_line"], name) if function else None
        )
        result = self._observe(tests, plan, control=control)
        nothing = Recording(calls={}, imports={}, paths={})
        return result.get("recording", nothing) if result.get("status") == "passed" else nothing

    def _seeds(self) -> list[tuple[str, Observed]]:
        """The calls that may be varied, each with its test. A private function may rely on what its callers check."""
        calls = self._seen["calls"]
        if not self._seccomp or any(one["has_effects"] and one["encloses"] for one in calls.values()):
            return []
        with_effects = {function for (_, function, _), one in calls.items() if one["has_effects"]}
        seeds = {
            source_text(one["call"]): (test, one)
            for (test, function, _), one in calls.items()
            if one["literal"]
            and function not in with_effects
            and (one["by_test"] or not one["call"]["function"].startswith("_"))
        }
        return [seeds[text] for text in sorted(seeds, key=lambda text: (not seeds[text][1]["by_test"], len(text)))]

    def _among_varied_calls(self) -> _Found | None:
        seeds = _most_unlike(self._seeds())
        # A call that gives something else by itself relies on its test's fixtures, its mocks or the world outside.
        alone = self._evaluate([seed["call"] for _, seed in seeds], control=True)
        seeds = [
            (test, seed)
            for (test, seed), outcome in zip(seeds, alone, strict=False)
            if outcome and witness_differences.is_alike(seed["outcome"], outcome)
        ]
        if not seeds:
            return None
        variations = Variations(self._content, self._site["start"], [seed for _, seed in seeds])
        candidates = self._differing(variations.calls(_VARIATIONS))
        for _ in range(_SHRINKING_ROUNDS):
            if not candidates or self._spent > self._seconds:
                break
            if not (simpler := self._differing(variations.simpler(candidates[0], _SIMPLER_CALLS))):
                break
            candidates = [simpler[0], *candidates]
        lenders = {seed["call"]["function"]: test for test, seed in reversed(seeds)}
        for call in candidates[:_MAX_CONFIRMATIONS]:
            # Alone in a new process, where no earlier call has left anything.
            outcomes = [
                one for control in (True, False, True) for one in self._evaluate([call], control=control) if one
            ]
            if len(outcomes) == 3 and (difference := witness_differences.between(*outcomes)):
                return _Found(call, difference, lenders[call["function"]], literal=True)
        return None

    def _differing(self, calls: list[Call]) -> list[Call]:
        """The best come first: those that the original accepts, and the short ones."""
        accepted = [
            (call, outcome)
            for call, outcome in zip(calls, self._evaluate(calls, control=True), strict=False)
            if outcome and (not outcome["raised"] or outcome.get("deliberate"))
        ]
        changed = self._evaluate([call for call, _ in accepted], control=False)
        differing = [
            (call, one)
            for (call, one), other in zip(accepted, changed, strict=False)
            if other and witness_differences.between(one, other, one)
        ]
        differing.sort(key=lambda pair: (pair[1]["raised"], len(source_text(pair[0]))))
        return [call for call, _ in differing]

    def _evaluate(self, calls: list[Call], *, control: bool) -> list[Outcome | None]:
        if not calls:
            return []
        seconds = max(self._seconds - self._spent, self._seconds / 4) / 2
        plan = EvaluatePlan(
            kind="evaluate", calls=calls, imports=self._seen["imports"], seccomp=self._seccomp, seconds=seconds
        )
        result = self._observe(self._tests[:1], plan, control=control)
        self._seen["imports"].update(result.get("imports", {}))
        return result.get("outcomes", [])

    def _observe(self, tests: list[str], plan: RecordPlan | EvaluatePlan, *, control: bool) -> CastResult:
        result = self._caster.observe(self._site, tests, plan, control=control)
        self._spent += result.get("seconds", 0) + _SECONDS_FOR_A_FORK
        if result.get("status") == "aborted":
            raise _Aborted
        return result


def _most_unlike(seeds: list[tuple[str, Observed]]) -> list[tuple[str, Observed]]:
    """Calls that differ only in their numbers, as those of a loop do, come after one of each kind."""
    kinds: dict[str, list[tuple[str, Observed]]] = {}
    for seed in seeds:
        kinds.setdefault(re.sub(r"\d+", "", source_text(seed[1]["call"])), []).append(seed)
    first = _spread([kind[0] for kind in kinds.values()], _MAX_SEEDS)
    return first + _spread([seed for kind in kinds.values() for seed in kind[1:]], _MAX_SEEDS - len(first))


def _spread(seeds: list[tuple[str, Observed]], count: int) -> list[tuple[str, Observed]]:
    return seeds[:: max(1, len(seeds) // max(1, count))][:count]


def _differences(original: Recording, changed: Recording, again: Recording) -> Iterator[tuple[tuple[int, ...], _Found]]:
    """Each with its rank. A result comes before a changed argument, and a test's own call before one inside it."""
    for position, (key, one) in enumerate(original["calls"].items()):
        if not (other := changed["calls"].get(key)) or not (repeated := again["calls"].get(key)):
            continue
        if difference := witness_differences.between(one["outcome"], other["outcome"], repeated["outcome"]):
            literal = one["literal"] and one["call"] == repeated["call"]
            rank = difference.aspect == "argument", not one["by_test"], not literal, position
            yield rank, _Found(one["call"], difference, key[0], literal)


def _shown(call: Call) -> str:
    if len(text := source_text(call)) <= _MAX_CALL_TEXT:
        return text
    room = _MAX_CALL_TEXT // max(1, len(call["arguments"]))
    return source_text(
        call, {one["name"]: one["text"][:room] + "…" for one in call["arguments"] if len(one["text"]) > room}
    )
