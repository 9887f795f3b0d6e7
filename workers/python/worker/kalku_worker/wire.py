"""The connection to kalku: one JSON object a line."""

import json
import os
import select

from .protocol import Reply, Request


class UserError(Exception):
    """A fault that the user can mend. Its text names the cause and the fix."""


class Wire:
    """Moves standard input and output to descriptors of its own, so that tests cannot read or write them."""

    def __init__(self) -> None:
        self._input, self._output = os.dup(0), os.dup(1)
        self._pending = bytearray()
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    def wait(self, *others: int, seconds: float | None = None) -> bool:
        """Wait for a request, one of the other descriptors or the time. True if only a request is ready."""
        if self._pending:
            return True
        return select.select([self._input, *others], [], [], seconds)[0] == [self._input]

    def receive(self) -> Request:
        """The end of the input counts as a shutdown."""
        searched = 0
        while (end := self._pending.find(b"\n", searched)) < 0:
            searched = len(self._pending)
            if not (chunk := os.read(self._input, 1 << 16)):
                return {"type": "shutdown"}
            self._pending += chunk
        request: Request = json.loads(self._pending[:end])
        del self._pending[: end + 1]
        return request

    def send(self, reply: Reply) -> None:
        with open(self._output, "wb", closefd=False) as output:
            output.write(json.dumps(reply).encode() + b"\n")

    def close(self) -> None:
        os.close(self._input)
        os.close(self._output)

    def restore_streams(self) -> None:
        """Put the connection back on standard input and output, before an exec."""
        os.dup2(self._input, 0)
        os.dup2(self._output, 1)
