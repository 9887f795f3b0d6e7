"""Makes calls with arguments that no test chose, in a process that the kernel keeps from files, sockets and signals."""

import contextlib
import dis
import os
import signal
import struct
import sys
import time
from collections.abc import Coroutine, Iterable
from itertools import islice
from types import SimpleNamespace
from typing import Any

from .outside import is_effect
from .witness_calls import Call, EvaluatePlan, Outcome, source_text
from .witness_values import Describer
from .workspace import Workspace

_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2
_INSTRUCTION_BYTES = 8
_SECONDS_FOR_A_CALL = 0.25
_WAITING_FACTOR = 4
_MAX_ITEMS = 1000


class _Abandoned(BaseException):
    """Raised in a call that takes too long, waits for something, or tries to have an effect."""


def seal(seccomp: bytes, keep: int) -> None:
    """For good. Every descriptor but one is pointed at nothing, since the filter cannot tell what a write goes to."""
    import ctypes  # only here, since every test process would pay for it

    with open(os.devnull, "r+b") as nowhere:
        for descriptor in map(int, os.listdir("/dev/fd")):
            if descriptor not in (keep, nowhere.fileno()):
                os.dup2(nowhere.fileno(), descriptor)
    instructions = ctypes.create_string_buffer(seccomp)
    program = struct.pack("HP", len(seccomp) // _INSTRUCTION_BYTES, ctypes.addressof(instructions))
    prctl, word = ctypes.CDLL(None, use_errno=True).prctl, ctypes.c_ulong
    if prctl(_PR_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0)) or prctl(
        _PR_SET_SECCOMP, word(_SECCOMP_MODE_FILTER), program, word(0), word(0)
    ):
        raise OSError(ctypes.get_errno(), "the process could not be sealed")


class Evaluator:
    """Seals the process when it is made."""

    def __init__(self, workspace: Workspace, plan: EvaluatePlan, keep: int) -> None:
        self._workspace = workspace
        self._plan = plan
        self._describer = Describer(workspace)
        self._describer.imports.update(plan["imports"])
        self.imports = self._describer.imports
        self._calling = self._spoiled = False
        seal(plan["seccomp"], keep)
        self._names: dict[str, Any] = {}
        for statement in plan["imports"].values():
            with contextlib.suppress(Exception):  # the calls that need it give nothing
                exec(statement, self._names)
        # An event loop needs a socket, and a lazy result may have no end.
        self._finishers = {"asyncio": SimpleNamespace(run=_awaited), "list": _drained}
        signal.signal(signal.SIGALRM, lambda *_: self._abandon())
        sys.addaudithook(self._audit)

    def outcomes(self) -> list[Outcome | None]:
        """None for a call that could not be made or finished. The list ends early when the time is up."""
        # Processor time decides, so that a busy machine finds the same calls. The clock bounds calls that sleep.
        seconds = self._plan["seconds"]
        worked, waited = time.process_time() + seconds, time.monotonic() + _WAITING_FACTOR * seconds
        outcomes: list[Outcome | None] = []
        for call in self._plan["calls"]:
            if outcomes and (time.process_time() > worked or time.monotonic() > waited):
                break
            self._calling, self._spoiled, outcome = True, False, None
            with contextlib.suppress(BaseException):
                signal.setitimer(signal.ITIMER_REAL, _SECONDS_FOR_A_CALL, _SECONDS_FOR_A_CALL)
                outcome = self._outcome(call)
            self._calling = False
            outcomes.append(None if self._spoiled else outcome)
        return outcomes

    def _outcome(self, call: Call) -> Outcome:
        describe = self._describer.describe
        objects = {argument["name"]: eval(argument["text"], self._names) for argument in call["arguments"]}
        before = {name: describe(thing, name) for name, thing in objects.items()}
        code = compile(source_text(call, {name: f"given[{name!r}]" for name in objects}), "<call>", "eval")
        local = {**self._finishers, "given": objects}
        try:
            raised, deliberate, value = False, False, describe(eval(code, self._names, local), call["function"])
        except (MemoryError, RecursionError, OSError):
            raise  # it says more about this process than about the call
        except (Exception, SystemExit) as error:
            raised, deliberate = True, _is_deliberate(error, self._workspace)
            value = self._describer.class_of(type(error))
        after = {name: describe(thing, name) for name, thing in objects.items()}
        return Outcome(raised=raised, value=value, deliberate=deliberate, before=before, after=after, asked=[])

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._calling and is_effect(event, arguments):
            self._abandon()

    def _abandon(self) -> None:
        if self._calling:
            self._spoiled = True
            raise _Abandoned


def _awaited(coroutine: Coroutine[Any, Any, object]) -> object:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise _Abandoned


def _drained(lazy: Iterable[object]) -> list[object]:
    if len(items := list(islice(lazy, _MAX_ITEMS))) == _MAX_ITEMS:
        raise _Abandoned
    return items


def _is_deliberate(error: BaseException, workspace: Workspace) -> bool:
    """Whether a raise statement of the project's raised it."""
    place = error.__traceback__
    while place and place.tb_next:
        place = place.tb_next
    if not place or isinstance(error, AssertionError):
        return False
    code = place.tb_frame.f_code
    return workspace.is_own(code.co_filename) and dis.opname[code.co_code[place.tb_lasti]] == "RAISE_VARARGS"
