"""Compares what one call gave without a wekufe, with it, and without it again, and puts the difference in words."""

from itertools import zip_longest
from typing import Literal, NamedTuple

from .witness_calls import Outcome
from .witness_secrets import CUT
from .witness_values import UNKNOWN, Value, leaf

# A value that is longer is narrowed to the part that differs, or cut.
_SHORT = 70
_CONTEXT = 25
_NO_CALL = leaf("no mock in its place", literal=False)


class Difference(NamedTuple):
    aspect: Literal["result", "argument", "mock"]
    # The text that selects the part that differs, from the result or from the argument that is named.
    argument: str
    path: str
    # That part, without the wekufe.
    expected: Value
    original: str
    changed: str


class _Parting(NamedTuple):
    path: tuple[str, ...]
    original: Value
    changed: Value


def between(original: Outcome, changed: Outcome, again: Outcome) -> Difference | None:
    """Whatever differs between original and again, such as a time or a random name, is not counted."""
    if _first_parting(original["before"], changed["before"], again["before"]):
        return None  # it is not the same call
    if original["raised"] != again["raised"]:
        return None
    return (
        _in_result(original, changed, again)
        or _in_mocks(original, changed, again)
        or _in_arguments(original, changed, again)
    )


def is_alike(one: Outcome, other: Outcome) -> bool:
    return one["raised"] == other["raised"] and not _parting(one["value"], other["value"], one["value"])


def _in_result(original: Outcome, changed: Outcome, again: Outcome) -> Difference | None:
    if not (original["raised"] or changed["raised"]):
        parting = _parting(original["value"], changed["value"], again["value"])
        return parting and Difference("result", "", "".join(parting.path), parting.original, *_texts(parting))
    if is_alike(original, changed) or not is_alike(original, again):
        return None
    one, other = (("raises " if each["raised"] else "") + _cut(each["value"]["text"]) for each in (original, changed))
    return Difference("result", "", "", original["value"], one, other)


def _in_arguments(original: Outcome, changed: Outcome, again: Outcome) -> Difference | None:
    if original["raised"] or not (parting := _first_parting(original["after"], changed["after"], again["after"])):
        return None
    earlier = leaf("")
    earlier["parts"] = original["before"]
    for step in parting.path:
        earlier = earlier["parts"].get(step, UNKNOWN)
    one, other = (
        f"changes {''.join(parting.path)} to {text}"
        if not earlier["key"] or _parting(earlier, value, earlier)
        else f"changes nothing in {''.join(parting.path)}"
        for value, text in zip((parting.original, parting.changed), _texts(parting), strict=True)
    )
    return Difference("argument", parting.path[0], "".join(parting.path[1:]), parting.original, one, other)


def _in_mocks(original: Outcome, changed: Outcome, again: Outcome) -> Difference | None:
    asked = original["asked"], changed["asked"], again["asked"]
    for one, other, repeated in zip_longest(*asked, fillvalue=_NO_CALL):
        if one["key"] != repeated["key"]:
            return None
        if not (parting := _parting(one, other, repeated)):
            continue
        texts = _cut(one["text"]), _cut(other["text"])
        if one["key"] != other["key"] and len(asked[0]) != len(asked[1]):
            # One side lacks a call, and goes on with the next.
            texts = (texts[0], _NO_CALL["text"]) if len(asked[0]) > len(asked[1]) else ("no mock there", texts[1])
        elif texts[0] == texts[1] or one["text"] != repeated["text"]:
            name, (first, second) = one["text"].partition("(")[0], _texts(parting)
            texts = f"{name} with {first} as {''.join(parting.path)}", f"{name} with {second} there"
        return Difference("mock", "", "", one, f"calls {texts[0]}", f"calls {texts[1]}")
    return None


def _first_parting(original: dict[str, Value], changed: dict[str, Value], again: dict[str, Value]) -> _Parting | None:
    for name, part in original.items():
        if found := _parting(part, changed.get(name, UNKNOWN), again.get(name, UNKNOWN)):
            return found._replace(path=(name, *found.path))
    return None


def _parting(original: Value, changed: Value, again: Value) -> _Parting | None:
    """The first place where two values differ. Short ones that can be written are shown whole."""
    if not (original["key"] and changed["key"]) or original["key"] != again["key"]:
        return None
    if original["key"] != changed["key"]:
        return _Parting((), original, changed) if original["text"] != changed["text"] else None
    found = _first_parting(original["parts"], changed["parts"], again["parts"])
    is_short = all(value["literal"] and len(value["text"]) <= _SHORT for value in (original, changed))
    return _Parting((), original, changed) if found and is_short and original["text"] == again["text"] else found


def _texts(parting: _Parting) -> tuple[str, str]:
    one, other = parting.original["text"], parting.changed["text"]
    common = next((index for index, pair in enumerate(zip_longest(one, other)) if pair[0] != pair[1]), 0)
    start = 0 if max(len(one), len(other)) <= _SHORT else max(0, common - _CONTEXT)
    return _cut(one, start), _cut(other, start)


def _cut(text: str, start: int = 0) -> str:
    return CUT * (start > 0) + text[start : start + _SHORT] + CUT * (len(text) > start + _SHORT)
