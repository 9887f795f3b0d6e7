"""A zygote is a process that waits at some point of a test run, and forks a child for each job."""

import contextlib
import gc
import marshal
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable, Mapping

# Imported by name, since a test may replace these functions in their modules.
from marshal import dumps
from os import _exit, write
from typing import Any, NoReturn

_HEADER = 4


class Link:
    """One end of a connection between two of the worker's processes."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def send(self, message: Mapping[str, object]) -> None:
        body = dumps(dict(message))
        data = memoryview(len(body).to_bytes(_HEADER, "big") + body)
        while data:
            data = data[write(self.descriptor, data) :]

    def finish(self, message: Mapping[str, object], then: Callable[[], None] | None = None) -> NoReturn:
        """Send the last message, and end this process."""
        try:
            self.send(message)
            if then:
                then()
        finally:
            _exit(0)

    def receive(self) -> Any:
        """The caller knows which message comes next. Raises EOFError when the other process is gone."""
        return marshal.loads(self._read(int.from_bytes(self._read(_HEADER), "big")))

    def ready(self, seconds: float | None) -> bool:
        """Wait until the other process has written or is gone. False if the time ran out first."""
        return bool(select.select([self.descriptor], [], [], seconds)[0])

    def await_close(self, seconds: float) -> None:
        """Wait until the other process is gone, or the time is up. What it still sends is dropped."""
        deadline = time.monotonic() + seconds
        with contextlib.suppress(ConnectionError):
            while (left := deadline - time.monotonic()) > 0 and self.ready(left) and os.read(self.descriptor, 1 << 16):
                pass

    def close(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                chunk = os.read(self.descriptor, size - len(data))
            except ConnectionError:
                chunk = b""
            if not chunk:
                raise EOFError
            data += chunk
        return data


def link_pair() -> tuple[Link, Link]:
    one, other = socket.socketpair()
    return Link(one.detach()), Link(other.detach())


def serve(control: Link) -> Link:
    """Become a zygote. Returns only in its children, with the link on which each gets its job."""
    gc.freeze()  # otherwise a garbage collection in a child would copy every page
    directory = os.getcwd()
    random = sys.modules.get("random")
    random_state = random.getstate() if random else None
    channel = socket.SocketType(fileno=control.descriptor)
    channel.setblocking(True)
    while True:
        command, ancillary, _, _ = channel.recvmsg(_HEADER, socket.CMSG_SPACE(_HEADER))
        if not command:
            _exit(0)
        if not ancillary:
            control.send({"status": os.waitpid(int.from_bytes(command, "big"), 0)[1]})
            continue
        link = Link(int.from_bytes(ancillary[0][2], sys.byteorder))
        if not (pid := os.fork()):
            break
        os.setpgid(pid, pid)
        link.close()
        control.send({"pid": pid})
    channel.close()
    os.set_inheritable(link.descriptor, False)
    os.chdir(directory)  # the folder may have been made anew
    if random:
        random.setstate(random_state)  # forking reseeds it, and the project may have chosen a seed
    return link


class Process:
    """The worker's handle on a zygote or one of its children. A zygote that is gone raises EOFError or OSError."""

    def __init__(self, pid: int, link: Link, parent: "Process | None" = None) -> None:
        self.link = link
        self._pid = pid
        self._parent = parent
        self._ending = ""

    def spawn(self, plan: Mapping[str, object]) -> "Process":
        ours, theirs = link_pair()
        with contextlib.closing(theirs):
            self._command(0, theirs.descriptor)
        child = Process(self.link.receive()["pid"], ours, self)
        ours.send(plan)
        return child

    def send_signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(self._pid, number)

    def end(self) -> str:
        """Kill the process and its group. Returns how it ended, which matters if it was dead already."""
        if self._ending:
            return self._ending
        self._ending = "the test process was lost"
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        # A test may have moved it to another process group, and the wait below would never end.
        self.send_signal(signal.SIGKILL)
        self.link.close()
        if self._parent:
            self._parent._command(self._pid)
            status = self._parent.link.receive()["status"]
        else:
            status = os.waitpid(self._pid, 0)[1]
        if os.WIFSIGNALED(status):
            self._ending = f"the test process was ended by a signal ({signal.strsignal(os.WTERMSIG(status))})"
        else:
            self._ending = f"the test process exited with status {os.WEXITSTATUS(status)}"
        return self._ending

    def _command(self, pid: int, *descriptors: int) -> None:
        """With a descriptor, ask the zygote to fork a child that uses it. With none, ask it to reap the pid."""
        channel = socket.socket(fileno=self.link.descriptor)
        try:
            if descriptors:
                socket.send_fds(channel, [pid.to_bytes(_HEADER, "big")], descriptors)
            else:
                channel.sendall(pid.to_bytes(_HEADER, "big"))
        finally:
            channel.detach()
