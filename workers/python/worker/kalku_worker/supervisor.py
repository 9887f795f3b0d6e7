"""Watches the process of one cast until it answers, dies, loops or is aborted."""

import time

from .cast_job import STOP_SIGNAL, CastPlan
from .progress import Progress
from .protocol import CastResult, LoopLimit
from .wire import Wire
from .zygote import Process

_POLL_SECONDS = 0.01
# How long a test that was stopped may take over its teardown. kalku waits two seconds for the answer to `abort`.
_GRACE_SECONDS = 1.0


class Supervisor:
    def __init__(self, wire: Wire, progress: Progress) -> None:
        self._wire = wire
        self._progress = progress

    def run(self, zygote: Process, plan: CastPlan, loop: LoopLimit | None) -> CastResult:
        """The result is empty if the function could not be swapped."""
        self._progress.reset()
        began = time.monotonic()
        process = zygote.spawn(plan)
        try:
            if stopped := self._wait(process, loop, began):
                result = self._with_progress(stopped, plan)
                if plan["cleans_up"]:
                    process.send_signal(STOP_SIGNAL)
                    process.link.await_close(_GRACE_SECONDS)
                return result
            try:
                result = process.link.receive()
            except EOFError:
                result = {"status": "crashed", "message": process.end()}
            else:
                if plan["cleans_up"]:
                    self._wait(process, loop, began)
            return self._with_progress(result, plan) if result.get("status") == "crashed" else result
        finally:
            process.end()

    def _wait(self, process: Process, loop: LoopLimit | None, began: float) -> CastResult | None:
        """Wait until the process writes or ends. Returns a result if it has to be stopped before that."""
        while not self._wire.wait(process.link.descriptor, seconds=_POLL_SECONDS if loop else None):
            if process.link.ready(0):
                return None
            steps = self._progress.step_counter[0]
            if loop and steps > loop["steps"] and (time.monotonic() - began) * 1000 >= loop["ms"]:
                return {"status": "looped"}
        # Only `abort`, or the end of the input, can come during a cast.
        self._wire.receive()
        return {"status": "aborted"}

    def _with_progress(self, result: CastResult, plan: CastPlan) -> CastResult:
        finished, running = self._progress.tests()
        result["ran"] = [plan["tests"][index] for index in dict.fromkeys(finished)]
        if running is not None:
            result["test"] = plan["tests"][running]
        elif not (finished or plan["swap"] or plan["counted"]):
            result["at_start"] = True
        return result
