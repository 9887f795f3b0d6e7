"""Works out, from a frame that has just begun, the call that a test would write to get it."""

import inspect
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from .witness_calls import Argument, Call
from .witness_values import Describer, Value, leaf


class Entered(NamedTuple):
    call: Call
    # By the names of the arguments.
    objects: dict[str, object]
    before: dict[str, Value]
    defaults: dict[str, str]
    # Its function can be reached by name, and all of the call can be written.
    named: bool
    literal: bool
    # For __init__: the object that is being made.
    made: object


class _Callee(NamedTuple):
    name: Value
    # A FunctionType, or None if no name leads to it.
    function: Any
    # What the first parameter stands for, if the caller does not pass it: "receiver", "class" or "made".
    first: str = ""
    is_property: bool = False


def entered(frame: FrameType, describer: Describer) -> Entered:
    code, values = frame.f_code, dict(frame.f_locals)
    callee = _callee(frame, values, describer)
    call = Call(function=callee.name["text"], is_property=callee.is_property, arguments=[], finisher="")
    objects, before, defaults = {}, {}, {}
    if callee.first == "receiver":
        name = code.co_varnames[0]
        objects[name], before[name] = values[name], describer.describe(values[name], as_argument=True)
        call["arguments"].append(Argument(name=name, passed="receiver", text=before[name]["text"]))
    for name, by_keyword, value, is_default in _arguments(code, values, callee):
        described = describer.describe(value, name, as_argument=True)
        if not is_default:
            objects[name], before[name] = value, described
            call["arguments"].append(
                Argument(name=name, passed="keyword" if by_keyword else "position", text=described["text"])
            )
        elif described["literal"]:
            defaults[name] = described["text"]
    named = callee.function is not None
    literal = named and callee.name["literal"] and all(value["literal"] for value in before.values())
    made = values[code.co_varnames[0]] if callee.first == "made" else None
    return Entered(call, objects, before, defaults, named, literal, made)


def _arguments(code: CodeType, values: dict[str, Any], callee: _Callee) -> Iterator[tuple[str, bool, object, bool]]:
    """Each argument's name, whether it is written with it, its value, and whether that is its default."""
    names = iter(code.co_varnames)
    positional, keywords = ([next(names) for _ in range(n)] for n in (code.co_argcount, code.co_kwonlyargcount))
    rest = next(names) if code.co_flags & inspect.CO_VARARGS else ""
    more = values.get(next(names), {}) if code.co_flags & inspect.CO_VARKEYWORDS else {}
    defaults: dict[str, object] = {}
    if function := callee.function:
        defaults.update(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
        for name in positional[: len(positional) if values.get(rest) else code.co_posonlyargcount]:
            defaults.pop(name, None)  # it cannot be passed by name
        defaults.update(function.__kwdefaults__ or {})
    for name in positional[bool(callee.first) :]:
        yield name, name in defaults, values.get(name), name in defaults and values.get(name) is defaults[name]
    for index, value in enumerate(values.get(rest, ())):
        yield f"{rest}{index}", False, value, False
    for name in keywords:
        yield name, True, values.get(name), name in defaults and values.get(name) is defaults[name]
    for name, value in more.items():
        yield name, True, value, False


def _callee(frame: FrameType, values: dict[str, Any], describer: Describer) -> _Callee:
    code, scope = frame.f_code, frame.f_globals
    name, module = code.co_name, str(scope.get("__name__"))
    if function := _running(scope.get(name), code):
        return _Callee(describer.name_of(module, name), function)
    first = values.get(code.co_varnames[0]) if code.co_argcount else None
    is_class = issubclass(type(first), type)
    owner: Any = first if is_class else type(first)
    # A method that was reached through super() is not the one that the call's text would reach.
    member = next((vars(base)[name] for base in owner.__mro__ if name in vars(base)), None)
    if (function := _running(member, code)) and type(member) is not staticmethod:
        if is_class:
            class_name = describer.class_of(owner)
            return _Callee(leaf(f"{class_name['text']}.{name}", literal=class_name["literal"]), function, "class")
        if name == "__init__":
            return _Callee(describer.class_of(owner), function, "made")
        is_property = type(member).__name__.endswith("property")
        return _Callee(leaf(name), function, "receiver", is_property)
    for holder in list(scope.values()):
        member = vars(holder).get(name) if issubclass(type(holder), type) else None
        if function := _running(member, code):
            return _Callee(describer.name_of(module, f"{holder.__qualname__}.{name}"), function)
    return _Callee(leaf(name, literal=False), None)


def _running(thing: object, code: CodeType) -> FunctionType | None:
    """The function with this code, if the thing is that function or wraps it."""
    for _ in range(10):
        if type(thing) is FunctionType and thing.__code__ is code:
            return thing
        if issubclass(type(thing), property):
            thing = property.__getattribute__(thing, "fget")
        elif type(thing) in (classmethod, staticmethod):
            thing = object.__getattribute__(thing, "__func__")
        else:
            thing = inspect.getattr_static(thing, "__wrapped__", None) or inspect.getattr_static(thing, "func", None)
        if thing is None:
            break
    return None
