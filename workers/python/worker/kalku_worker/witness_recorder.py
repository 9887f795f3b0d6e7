"""Records, while tests run, the calls of the function that holds a site and the tests' own calls that lead to it."""

import contextlib
import dis
import functools
import inspect
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from types import CodeType, FrameType, GeneratorType
from typing import Any

from . import witness_frames
from .outside import is_effect
from .witness_calls import Observed, Outcome, Recording, RecordPlan, source_text
from .witness_values import Describer, Value, leaf
from .workspace import Workspace

_MAX_CALLS_OF_A_TEST = 300
_MAX_YIELDS = 60
_MAX_MOCK_CALLS = 50
_FRAMEWORKS = {"_pytest", "contextlib", "importlib", "kalku_worker", "mock", "pytest", "pytest_mock", "unittest"}
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
# Each call of a mock passes through this method of unittest.mock.
_MOCK_CALL = "_increment_mock_call"
_LAZY: tuple[type, ...] = (GeneratorType, map, filter, zip, enumerate, reversed, type(iter([])))


class Recorder:
    def __init__(self, workspace: Workspace, path: str, plan: RecordPlan) -> None:
        self.describer = Describer(workspace)
        self.recording = Recording(calls={}, imports=self.describer.imports, paths={})
        # The calls that are running now.
        self.running: list[_OpenCall] = []
        self._workspace = workspace
        self._path = path
        self._function = plan["function"]
        self._test = ""
        self._counts: Counter[str] = Counter()
        self._role = functools.cache(self._role_of_file)
        sys.addaudithook(self._audit)

    @contextlib.contextmanager
    def during(self, test: str, path: str) -> Iterator[None]:
        self._test, self._counts, self.recording["paths"][test] = test, Counter(), path
        self.running.clear()
        threading.settrace(self._trace)
        sys.settrace(self._trace)
        try:
            yield
        finally:
            sys.settrace(None)
            threading.settrace(None)

    def _role_of_file(self, file: str) -> str:
        if self._workspace.is_test(file):
            return "test"
        if self._workspace.is_own(file):
            return "site" if os.path.realpath(file) == self._path else "source"
        return ""

    def _trace(self, frame: FrameType, event: str, _: object) -> "_OpenCall | None":
        if isinstance(resumed := frame.f_trace, _OpenCall):
            self.running.append(resumed)
            return resumed
        code = frame.f_code
        role = self._role(code.co_filename)
        by_test = frame.f_back is not None and role != "test" and self._role(frame.f_back.f_code.co_filename) == "test"
        if not (by_test or role == "site" or code.co_name == _MOCK_CALL):
            return None
        # A fault in describing an odd value must not become the test's.
        with contextlib.suppress(Exception):
            if code.co_name == _MOCK_CALL:
                self._note_mock_call(frame)
            else:
                return self._open(frame, in_source=bool(role), by_test=by_test, encloses=self._encloses(code, role))
        return None

    def _encloses(self, code: CodeType, role: str) -> bool:
        if role != "site" or not self._function:
            return False
        first, last, name = self._function
        return first <= code.co_firstlineno <= last and code.co_name == name

    def _open(self, frame: FrameType, *, in_source: bool, by_test: bool, encloses: bool) -> "_OpenCall | None":
        code = frame.f_code
        if encloses:
            for call in self.running:
                call.leads_to_site = True
        # What a recursive call gives shows in the outermost one.
        encloses = encloses and not any(call.encloses for call in self.running)
        by_test = by_test and str(frame.f_globals.get("__name__")).partition(".")[0] not in _FRAMEWORKS
        is_wanted = encloses or (by_test and (in_source or self._function is not None))
        if not is_wanted or code.co_name.startswith("<") or self._counts.total() >= _MAX_CALLS_OF_A_TEST:
            return None
        entered = witness_frames.entered(frame, self.describer)
        if not (entered.named or encloses):
            return None
        label = f"{code.co_filename}:{code.co_name}"
        self._counts[label] += 1
        call = _OpenCall(self, (self._test, label, self._counts[label]), entered, by_test=by_test, encloses=encloses)
        call.leads_to_site = encloses or self._function is None
        frame.f_trace_lines = False
        self.running.append(call)
        return call

    def _note_mock_call(self, frame: FrameType) -> None:
        if not self.running:
            return
        values, describe = frame.f_locals, self.describer.describe
        name = str(values["self"]._extract_mock_name())
        positional = {f"argument {n}": describe(value) for n, value in enumerate(values["args"], 1)}
        keywords = {key: describe(value, key) for key, value in values["kwargs"].items()}
        words = [*(one["text"] for one in positional.values()), *(f"{key}={keywords[key]['text']}" for key in keywords)]
        key = f"{name} {len(positional)} {sorted(keywords)}"
        asked = Value(key=key, text=f"{name}({', '.join(words)})", literal=False, parts={**positional, **keywords})
        for call in self.running:
            if len(call.asked) < _MAX_MOCK_CALLS:
                call.asked.append(asked)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.running and is_effect(event, arguments):
            for call in self.running:
                call.has_effects = True


class _OpenCall:
    """The trace function of one frame."""

    def __init__(
        self,
        recorder: Recorder,
        key: tuple[str, str, int],
        entered: witness_frames.Entered,
        *,
        by_test: bool,
        encloses: bool,
    ) -> None:
        self.encloses = encloses
        self.leads_to_site = self.has_effects = False
        self.asked: list[Value] = []
        self._recorder = recorder
        self._key = key
        self._entered = entered
        self._by_test = by_test
        self._yielded: list[object] = []
        self._error: BaseException | None = None
        # Where the frame was when the error reached it.
        self._error_offset = -1

    def __call__(self, frame: FrameType, event: str, argument: Any) -> "_OpenCall":
        if event == "exception":
            self._error, self._error_offset = argument[1], frame.f_lasti
        elif event == "return":
            with contextlib.suppress(Exception):
                self._recorder.running.remove(self)
                self._leave(frame, argument)
        return self

    def _leave(self, frame: FrameType, result: object) -> None:
        """Python reports a return, a yield and an exception that ends the frame in the same way."""
        flags = frame.f_code.co_flags
        instruction = dis.opname[frame.f_code.co_code[frame.f_lasti]]
        if instruction.startswith("RETURN_"):
            self._close(flags, self._yielded if flags & inspect.CO_GENERATOR else result, None)
        elif flags & _SUSPENDS and instruction != "RERAISE" and frame.f_lasti != self._error_offset:
            if len(self._yielded) < _MAX_YIELDS:
                self._yielded.append(result)
        elif isinstance(self._error, Exception | SystemExit):
            self._close(flags, None, self._error)

    def _close(self, flags: int, result: object, error: BaseException | None) -> None:
        entered, describer = self._entered, self._recorder.describer
        self._error = None
        if entered.made is not None:
            result = entered.made
            if entered.literal and not error:
                describer.note_constructor(result, source_text(entered.call))
        if not self.leads_to_site or flags & inspect.CO_ASYNC_GENERATOR:
            return
        call = entered.call
        value = describer.class_of(type(error)) if error else describer.describe(result, call["function"])
        if flags & inspect.CO_COROUTINE:
            call["finisher"] = "asyncio.run"
        elif flags & inspect.CO_GENERATOR:
            call["finisher"] = "list"
        elif type(result) in _LAZY:
            # Draining it here would take its items from the test.
            call["finisher"], value = "list", leaf("<iterator>", literal=False, key="")
        outcome = Outcome(
            raised=error is not None,
            value=value,
            before=entered.before,
            after={name: describer.describe(thing, name) for name, thing in entered.objects.items()},
            asked=self.asked,
        )
        self._recorder.recording["calls"][self._key] = Observed(
            call=call,
            outcome=outcome,
            literal=entered.literal,
            by_test=self._by_test,
            encloses=self.encloses,
            has_effects=self.has_effects,
            defaults=entered.defaults,
        )
