"""How far a cast has got, in memory that the worker shares with its test processes.

The worker reads it to name the test that hung or crashed, and to count steps for the loop guard.
"""

import mmap

_STEPS, _STARTED, _FINISHED, _FIRST_TEST = range(4)
_MAX_TESTS = 1 << 22
_SLOT_BYTES = 8


class Progress:
    """Must be made before the first fork. A test is known by its index in the cast's list of tests."""

    def __init__(self) -> None:
        self._slots = memoryview(mmap.mmap(-1, (_FIRST_TEST + _MAX_TESTS) * _SLOT_BYTES)).cast("Q")
        # The probes in loops add to its only element.
        self.step_counter = self._slots[_STEPS : _STEPS + 1]

    def reset(self) -> None:
        self._slots[_STEPS] = self._slots[_STARTED] = self._slots[_FINISHED] = 0

    def start_test(self, index: int) -> None:
        self._slots[_FIRST_TEST + self._slots[_STARTED]] = index
        self._slots[_STARTED] += 1

    def finish_test(self) -> None:
        self._slots[_FINISHED] += 1

    def tests(self) -> tuple[list[int], int | None]:
        """The tests that have finished, and the one that is running."""
        finished = self._slots[_FINISHED]
        started = list(self._slots[_FIRST_TEST : _FIRST_TEST + self._slots[_STARTED]])
        return started[:finished], started[finished] if finished < len(started) else None
