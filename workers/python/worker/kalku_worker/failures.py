"""Describes an exception in a few lines, for far less than a framework's own report costs."""

import linecache
import traceback
from collections.abc import Iterator

from . import loader
from .suite import Failure

_MAX_LENGTH = 1500


def from_exception(error: BaseException) -> Failure:
    chain = list(_chain(error, set()))
    if any(isinstance(link, MemoryError) for link in chain):
        return Failure("MemoryError", out_of_memory=True)
    for link in chain:
        if hasattr(link, "example") and hasattr(link, "test"):
            return Failure(_doctest(link))
    return from_text(_place(error) + _summary(error))


def from_text(text: str) -> Failure:
    # Where only text is left of it: from a child process, or inside a doctest that unittest ran.
    out_of_memory = any(line.strip().removeprefix("E   ").startswith("MemoryError") for line in text.splitlines())
    if len(text) > _MAX_LENGTH:
        text = f"{text[: _MAX_LENGTH // 2]} … {text[-_MAX_LENGTH // 2 :]}"
    return Failure(text.strip(), out_of_memory)


def _summary(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error))


def _place(error: BaseException) -> str:
    """The innermost line of the project's own code."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        path = frame.f_code.co_filename
        if path.startswith(loader.Scope.tree):
            return f"{path.removeprefix(loader.Scope.tree)}:{line}: {linecache.getline(path, line or 0).strip()}\n"
    return ""


def _doctest(error: BaseException) -> str:
    details = vars(error)
    example = details["example"]
    got = _summary(details["exc_info"][1]) if "exc_info" in details else details.get("got", "")
    return f">>> {example.source}expected: {example.want.strip()}\ngot: {got.strip()}"[:_MAX_LENGTH]


def _chain(error: object, seen: set[int]) -> Iterator[BaseException]:
    """The error, its causes, and the errors that groups and doctests wrap."""
    if isinstance(error, list | tuple):
        for member in error:
            yield from _chain(member, seen)
    elif isinstance(error, BaseException) and id(error) not in seen:
        seen.add(id(error))
        yield error
        wrapped = [vars(error).get("failures"), vars(error).get("exc_info"), error.args]
        yield from _chain([error.__cause__, error.__context__, wrapped], seen)
