"""Tells what a test has left behind that a later test could see."""

from .outside import Outside
from .state import State
from .suite import Outcome

# The channels through which one test can affect another. A test that is not hermetic uses OUTSIDE.
CHANNELS = MEMORY, FILES, FIXTURES, OUTSIDE = "memory", "files", "fixtures", "outside"


def visible_channels(leaves: list[str]) -> list[str]:
    """Any test may read memory, files and services. A shared fixture is seen only by the tests that use one."""
    return [MEMORY, FILES, OUTSIDE, *([FIXTURES] if FIXTURES in leaves else [])]


class Leftovers:
    def __init__(self, state: State, outside: Outside) -> None:
        self._state = state
        self._outside = outside
        # Whether the snapshot is older than the last change.
        self._stale = False

    def before_test(self, *, watched: bool = True) -> None:
        """A watched test is compared with the present state, and not blamed for what earlier tests left."""
        if watched and self._stale:
            self._state.snapshot()
            self._outside.changed_files()
            self._outside.was_hermetic(lasting=False)
        self._stale = not watched

    def after_test(self, outcome: Outcome) -> list[str]:
        """The channels in which the test has left something."""
        self._stale = self._state.changed()
        channels = {
            MEMORY: self._stale or outcome.sets_up_shared_fixture,
            FILES: self._outside.changed_files(),
            FIXTURES: outcome.uses_shared_fixture,
            OUTSIDE: not self._outside.was_hermetic(lasting=outcome.sets_up_shared_fixture),
        }
        return [channel for channel, used in channels.items() if used]
