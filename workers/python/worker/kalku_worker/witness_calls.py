"""A call as plain data, with what came of it, and the plans that ask a test process for such data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict

from .witness_values import Value

if TYPE_CHECKING:
    from typing_extensions import NotRequired


class Argument(TypedDict):
    name: str
    # "receiver" is the object before the dot.
    passed: Literal["receiver", "position", "keyword"]
    text: str


class Call(TypedDict):
    # A function, or after a receiver the name of its method or property.
    function: str
    is_property: bool
    arguments: list[Argument]
    # The function that is applied to a lazy result: "list", "asyncio.run" or none.
    finisher: str


class Outcome(TypedDict):
    # The value that it returned, or the class of what it raised.
    raised: bool
    value: Value
    # For a call with varied arguments: a raise statement of the project's raised it.
    deliberate: NotRequired[bool]
    # By argument, before the call and after it.
    before: dict[str, Value]
    after: dict[str, Value]
    # Its calls of mocks.
    asked: list[Value]


class Observed(TypedDict):
    call: Call
    outcome: Outcome
    # The call's text can be run by itself.
    literal: bool
    # The test's own code made the call.
    by_test: bool
    # It ran the function that holds the site, rather than being led to it.
    encloses: bool
    # It used a file, a socket or a process.
    has_effects: bool
    # The texts of the defaults that were not replaced, by parameter.
    defaults: dict[str, str]


class Recording(TypedDict):
    # By test, function and how many calls of it came before. They are in the order in which they ended.
    calls: dict[tuple[str, str, int], Observed]
    # By name: the statement that imports it.
    imports: dict[str, str]
    # By test: its file.
    paths: dict[str, str]


class RecordPlan(TypedDict):
    kind: Literal["record"]
    # The first and last line of the outermost function around the site, and the name of the innermost.
    function: tuple[int, int, str] | None


class EvaluatePlan(TypedDict):
    kind: Literal["evaluate"]
    calls: list[Call]
    imports: dict[str, str]
    seccomp: bytes
    seconds: float


def source_text(call: Call, replaced: dict[str, str] | None = None) -> str:
    """replaced has other texts for some of the arguments, by name."""
    start, words = call["function"], []
    for argument in call["arguments"]:
        text = (replaced or {}).get(argument["name"], argument["text"])
        if argument["passed"] == "receiver":
            start = f"{text}.{start}"
        else:
            words.append(f"{argument['name']}={text}" if argument["passed"] == "keyword" else text)
    text = start if call["is_property"] else f"{start}({', '.join(words)})"
    return f"{call['finisher']}({text})" if call["finisher"] else text
