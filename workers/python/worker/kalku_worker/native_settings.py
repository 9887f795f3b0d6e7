"""Reads the state that modules of the standard library keep in native code, where no walk of objects finds it."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_READERS: dict[str, Callable[[Any], object]] = {
    "decimal": lambda decimal: repr((decimal.getcontext(), decimal.DefaultContext)),
    "gc": lambda gc: (gc.isenabled(), gc.get_threshold(), gc.get_debug()),
    "locale": lambda locale: locale.setlocale(locale.LC_ALL),
    "random": lambda random: random.getstate(),
    "resource": lambda resource: [
        resource.getrlimit(limit) for name, limit in vars(resource).items() if name.startswith("RLIMIT_")
    ],
    "signal": lambda signal: (
        # A cast sets the handler of this one itself.
        list(map(signal.getsignal, signal.valid_signals() - {signal.SIGXCPU})),
        signal.pthread_sigmask(signal.SIG_BLOCK, []),
        any(signal.getitimer(signal.ITIMER_REAL)),
    ),
}
# Nothing lists the codecs and error handlers that are registered.
_REGISTERS = re.compile(rb"\b(un)?register(_error)?\b")


def native_settings(used: set[str]) -> list[object]:
    """The settings of those modules that are in use."""
    return [read(sys.modules[name]) for name, read in _READERS.items() if name in used and name in sys.modules]


def is_unreadable(file: str) -> bool:
    """Whether a module may change native state that cannot be read."""
    source = Path(file).read_bytes() if file.endswith(".py") and Path(file).is_file() else b""
    return b"codecs" in source and bool(_REGISTERS.search(source))
