"""What a cast or a control does besides, when it is part of the search for a witness."""

import random

# Imported by name, since a test may replace the clock in its module.
from time import monotonic, process_time

from .protocol import CastResult
from .suite import Outcome, Runner, Test
from .witness_calls import EvaluatePlan, RecordPlan
from .witness_recorder import Recorder
from .witness_sealed import Evaluator
from .workspace import Workspace
from .zygote import Link


class RecordingObserver:
    """Runs the tests, and records their calls."""

    def __init__(self, workspace: Workspace, path: str, plan: RecordPlan) -> None:
        self._recorder = Recorder(workspace, path, plan)
        self._seconds = 0.0

    def run_test(self, runner: Runner, test: Test, following: int | None) -> Outcome:
        began = monotonic()
        with self._recorder.during(test.id, test.path):
            outcome = runner.run(test.position, following)
        self._seconds += monotonic() - began
        return outcome

    def findings(self) -> CastResult:
        return {"recording": self._recorder.recording, "seconds": self._seconds}


class EvaluatingObserver:
    """Makes the plan's calls in place of the first test, and ends the process, which can then do nothing else."""

    def __init__(self, workspace: Workspace, link: Link, plan: EvaluatePlan) -> None:
        self._workspace = workspace
        self._link = link
        self._plan = plan

    def run_test(self, runner: Runner, test: Test, following: int | None) -> Outcome:
        # Every fork has the same seed, which would make a random result look reliable.
        random.seed()
        try:
            evaluator = Evaluator(self._workspace, self._plan, keep=self._link.descriptor)
        except OSError:
            self._link.finish({"status": "passed"})
        began, outcomes = process_time(), evaluator.outcomes()
        seconds = process_time() - began
        self._link.finish({"status": "passed", "outcomes": outcomes, "imports": evaluator.imports, "seconds": seconds})

    def findings(self) -> CastResult:
        return {}


def observer(
    workspace: Workspace, link: Link, path: str, plan: RecordPlan | EvaluatePlan
) -> RecordingObserver | EvaluatingObserver:
    if plan["kind"] == "record":
        return RecordingObserver(workspace, path, plan)
    return EvaluatingObserver(workspace, link, plan)
