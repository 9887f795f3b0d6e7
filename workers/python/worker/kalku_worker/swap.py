"""Puts a wekufe into functions that are already loaded."""

import _imp
import gc
import marshal
import sys
from types import CodeType, FunctionType
from typing import NamedTuple, TypedDict

from . import loader

_UNNAMED = ("<lambda>", "__annotate__")


class Swap(TypedDict):
    # The first and last line of the function.
    lines: tuple[int, int]
    # Its new marshalled code. A control has none, and only checks that the swap would work.
    code: bytes | None
    # A default value that changes: its position or keyword, and the new value.
    default: tuple[int | str, object] | None


class _Held(NamedTuple):
    """A code object, and the functions that run it."""

    code: CodeType
    functions: list[FunctionType]
    # Something else has the code too, such as a suspended generator, and would go on running it.
    elsewhere: bool


class LiveCode:
    def __init__(self) -> None:
        self._by_file: dict[str, list[_Held]] = {}

    def index(self) -> None:
        """Find the functions that hold each code object of the files in scope. A zygote does this once."""
        # An earlier zygote's index would count as a holder, and the objects that it froze would not be listed.
        self._by_file.clear()
        gc.unfreeze()
        codes = {
            path: [c for module in modules for c in loader.nested(module)] for path, modules in loader.loaded.items()
        }
        functions: dict[int, list[FunctionType]] = {id(code): [] for file in codes.values() for code in file}
        for candidate in gc.get_objects():
            if type(candidate) is FunctionType and id(candidate.__code__) in functions:
                functions[id(candidate.__code__)].append(candidate)
        unheld = compile("lambda: 0", "", "eval")
        [least] = _reference_counts(list(loader.nested(unheld)))
        for path, file in codes.items():
            self._by_file[path] = [
                _Held(code, functions[id(code)], count - len(functions[id(code)]) != least)
                for code, count in zip(file, _reference_counts(file), strict=True)
            ]

    def swap(self, path: str, swap: Swap) -> bool:
        """Replace the code of one function and of the closures that it has made.

        Returns False where that would not equal importing the patched file.
        """
        lines = swap["lines"]
        held = [entry for entry in self._by_file.get(path, []) if lines[0] <= entry.code.co_firstlineno <= lines[1]]
        # A lambda in a decorator, or the function that evaluates annotations, may start on the same line.
        named = [
            entry for entry in held if entry.code.co_firstlineno == lines[0] and entry.code.co_name not in _UNNAMED
        ]
        outermost = [function for entry in named for function in entry.functions]
        if not outermost or any(entry.elsewhere for entry in held):
            return False
        if swap["code"] is None:
            return True
        unit = marshal.loads(swap["code"])
        _imp._fix_co_filename(unit, held[0].code.co_filename)  # type: ignore[attr-defined]
        for old, functions, _ in held:
            if not functions:
                continue
            same_place = [entry for entry in held if _place(entry.code) == _place(old)]
            matches = [new for new in loader.nested(unit) if _place(new) == _place(old)]
            if len(same_place) != 1 or len(matches) != 1 or _shape(matches[0]) != _shape(old):
                return False
            for function in functions:
                function.__code__ = matches[0]
        if default := swap["default"]:
            for function in outermost:
                _set_default(function, *default)
        return True


def _set_default(function: FunctionType, slot: int | str, value: object) -> None:
    if isinstance(slot, str):
        function.__kwdefaults__ = {**(function.__kwdefaults__ or {}), slot: value}
    else:
        defaults = function.__defaults__ or ()
        function.__defaults__ = (*defaults[:slot], value, *defaults[slot + 1 :])


def _reference_counts(codes: list[CodeType]) -> list[int]:
    return [sys.getrefcount(code) for code in codes]


def _place(code: CodeType) -> tuple[int, str]:
    return code.co_firstlineno, code.co_name


def _shape(code: CodeType) -> tuple[tuple[str, ...], int]:
    """The parts of a code object that its function, or a decorator of that function, already relies on."""
    return code.co_freevars, code.co_flags
