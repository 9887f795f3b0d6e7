"""Tells whether a process can be forked many times: its forks would share open files, and lose its threads."""

import contextlib
import gc
import os
import stat
import sys
import threading


class ForkSafety:
    def __init__(self) -> None:
        self._capture: list[int] = []
        self._harmless: set[tuple[int, int]] = set()

    def note_capture_files(self) -> None:
        """pytest sends output to files that have no name."""
        self._capture = [fd for fd, info in _open_files().items() if stat.S_ISREG(info.st_mode) and not info.st_nlink]
        self._harmless.update(_identity(os.fstat(fd)) for fd in self._capture)

    def note_own_files(self) -> None:
        """The files that are open now belong to the worker, and may be shared."""
        self._harmless.update(map(_identity, _open_files().values()))

    def clear_output(self) -> None:
        """Drop what an earlier child printed."""
        for descriptor in [2, *self._capture]:
            with contextlib.suppress(OSError):
                os.ftruncate(descriptor, 0)
                os.lseek(descriptor, 0, os.SEEK_SET)

    def can_fork(self) -> bool:
        """Whether each fork of this process would be as good as the process itself."""
        files = [info for info in _open_files().values() if not stat.S_ISCHR(info.st_mode)]
        return (
            threading.active_count() == 1
            and self._harmless.issuperset(map(_identity, files))
            and not _has_semaphore()
            and not _has_child()
        )


def _open_files() -> dict[int, os.stat_result]:
    files = {}
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):  # the listing's own is closed by now
            files[descriptor] = os.fstat(descriptor)
    return files


def _identity(info: os.stat_result) -> tuple[int, int]:
    return info.st_dev, info.st_ino


def _has_semaphore() -> bool:
    """Forks would share a lock or a queue of multiprocessing. Many servers import that module and make none."""
    kind = getattr(sys.modules.get("multiprocessing.synchronize"), "SemLock", None)
    return kind is not None and any(issubclass(type(thing), kind) for thing in gc.get_objects())


def _has_child() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True
