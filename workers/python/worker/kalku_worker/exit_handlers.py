"""The project's own atexit handlers. A forked test process ends with os._exit, which would skip them."""

import atexit
import contextlib
import functools
import sys
from collections.abc import Callable

from . import loader


class ExitHandlers:
    """Notes each handler that code in the tree registers from now on."""

    def __init__(self) -> None:
        self._calls: list[functools.partial[object]] = []
        register, unregister = atexit.register, atexit.unregister

        def noting_register(handler: Callable[..., object], /, *arguments: object, **keywords: object) -> object:
            if loader.is_project_file(sys._getframe(1).f_code.co_filename):
                self._calls.append(functools.partial(handler, *arguments, **keywords))
            return register(handler, *arguments, **keywords)

        def noting_unregister(handler: Callable[..., object], /) -> None:
            self._calls = [call for call in self._calls if call.func != handler]
            unregister(handler)

        vars(atexit).update(register=noting_register, unregister=noting_unregister)

    def __bool__(self) -> bool:
        return bool(self._calls)

    def run(self) -> None:
        """As in Python itself, the newest runs first and an exception changes nothing."""
        while self._calls:
            with contextlib.suppress(BaseException):
                self._calls.pop()()
