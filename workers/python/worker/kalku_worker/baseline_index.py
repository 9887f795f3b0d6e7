"""What casts need to know of the baseline."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from .protocol import Suite, SuiteData, Test


class PassingTest(NamedTuple):
    file: str
    ms: float
    hermetic: bool
    skips: bool
    leaves_state: bool
    fixtures: str
    # The sorted keys of the sites whose wekufe can make a difference in this test.
    infecting: Sequence[int]

    def is_infected_by(self, key: int) -> bool:
        index = bisect_left(self.infecting, key)
        return index < len(self.infecting) and self.infecting[index] == key


class BaselineIndex:
    """Is filled from the lead's `suite` and `test` messages, which kalku sends to every worker."""

    def __init__(self) -> None:
        self.suite: SuiteData = {"tool_folders": [], "reserved_bytes": 0, "ends_cleanly": False}
        # The keys of the sites that run outside any test.
        self.at_start: set[int] = set()
        self.passing: dict[str, PassingTest] = {}
        self.failing: set[str] = set()
        self.overhead_ms = 0.0

    def add(self, message: Suite | Test) -> None:
        if message["type"] == "suite":
            self.suite, self.at_start = message["data"], set(message.get("reached", ()))
            self.overhead_ms = message.get("overhead_ms", 0.0)
        elif message["status"] == "failed":
            self.failing.add(message["id"])
        elif message["status"] == "passed":
            self.passing[message["id"]] = PassingTest(
                file=message["data"]["file"],
                ms=message.get("ms", 0.0),
                hermetic=message.get("hermetic", False),
                skips=message["data"]["skips"],
                leaves_state=bool(message.get("leaves")),
                fixtures=message["data"].get("fixtures", ""),
                infecting=array("I", sorted(set(message.get("reached", ())).difference(message.get("inert", ())))),
            )
