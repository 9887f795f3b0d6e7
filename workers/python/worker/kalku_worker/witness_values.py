"""Describes a live value as plain data, which another process can compare and show. It calls no code of the project."""

import contextlib
import enum
import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType, SimpleNamespace
from typing import Any, TypedDict

from .outside import module_file
from .witness_secrets import CUT, Secrets, is_secret_name
from .workspace import Workspace

_MAX_DEPTH = 5
_MAX_PARTS = 300
_MAX_ITEMS = 50
_MAX_LITERAL = 200
_MAX_TEXT = 50_000
_MAX_INT_BITS = 600
# Types of the standard library whose repr is source text, with the import that it needs.
_BY_REPR = {
    **{f"datetime.{name}": "import datetime" for name in ("date", "datetime", "time", "timedelta", "timezone")},
    "decimal.Decimal": "from decimal import Decimal",
    "fractions.Fraction": "from fractions import Fraction",
    "uuid.UUID": "from uuid import UUID",
    "builtins.range": "",
    "builtins.complex": "",
}
_BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}", frozenset: "frozenset({{{}}})"}
# Where HTTP clients and frameworks keep the body of a response, and the public name for it.
_BODIES = {"data": "data", "_content": "content", "_container": "content", "body": "body", "response": "data"}
_BOOKKEEPING = ("cache", "memo", "lock", "_state", "__")


class Value(TypedDict):
    # Two values are equal if their keys are, and all their parts. An empty key stands for a value that is not known.
    key: str
    text: str
    # The text is an expression that makes such a value.
    literal: bool
    # By the text that selects each, such as `.total` or `[0]`.
    parts: dict[str, "Value"]


def leaf(text: str, *, literal: bool = True, key: str | None = None) -> Value:
    return {"key": text if key is None else key, "text": text, "literal": literal, "parts": {}}


UNKNOWN = leaf(CUT, literal=False, key="")


class Describer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._secrets = Secrets(str(workspace.tree))
        # By name: the statement that imports it.
        self.imports: dict[str, str] = {}
        # By id: an object, the call that made it, and its attributes after that call.
        self._constructed: dict[int, tuple[object, str, dict[str, Value]]] = {}
        self._budget = 0
        self._as_argument = False

    def describe(self, value: object, name: str = "", *, as_argument: bool = False) -> Value:
        """An argument is written as the call that made it, if it has not changed since."""
        self._budget, self._as_argument = _MAX_PARTS, as_argument
        return self._value(value, name, 0)

    def note_constructor(self, made: object, call: str) -> None:
        self._constructed[id(made)] = made, call, self.describe(made)["parts"]

    def name_of(self, module: str, qualified: str) -> Value:
        """A class or a function. It is literal if a test can import it."""
        name, short = qualified.partition(".")[0], qualified.rpartition("<locals>.")[2]
        if module == "builtins":
            return leaf(qualified)
        statement = f"from {module} import {name}"
        in_source = not self._workspace.is_test(module_file(module)) and module != "__main__"
        is_there = "<" not in qualified and name in getattr(sys.modules.get(module), "__dict__", ())
        return leaf(short, literal=in_source and is_there and self.imports.setdefault(name, statement) == statement)

    def class_of(self, kind: type) -> Value:
        return self.name_of(str(kind.__module__), kind.__qualname__)

    def _value(self, value: Any, name: str, depth: int) -> Value:
        kind = type(value)
        self._budget -= 1
        if depth > _MAX_DEPTH or self._budget < 0:
            return UNKNOWN
        if issubclass(kind, enum.Enum):
            owner, member = self.class_of(kind), str(value._name_)
            return leaf(f"{owner['text']}.{member}", literal=owner["literal"] and member.isidentifier())
        if value is None or kind in (bool, int, float):
            return _scalar(value)
        if issubclass(kind, str | bytes):
            return self._text(value, name)
        if (statement := _BY_REPR.get(f"{kind.__module__}.{kind.__name__}")) is not None:
            return self._by_repr(value, statement)
        if issubclass(kind, type):
            return self.class_of(value)
        if kind in (FunctionType, BuiltinFunctionType):
            return self.name_of(str(value.__module__), value.__qualname__)
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return self._record(kind, dict(zip(kind._fields, value, strict=False)), depth, literal=True)
        if issubclass(kind, dict):
            return self._dict(value, depth)
        if base := next((base for base in _BRACKETS if issubclass(kind, base)), None):
            return self._collection(value, base, name, depth)
        return self._object(value, depth)

    def _text(self, value: str | bytes, name: str) -> Value:
        whole = str.__str__(value) if isinstance(value, str) else bytes.decode(value, "latin-1")
        if is_secret_name(name):
            self._secrets.add(whole)
            return leaf(f"<{type(value).__name__}>", literal=False, key="")
        shown = self._secrets.without(whole[:_MAX_TEXT])
        if isinstance(value, str):
            text = repr(shown)
        else:
            text = CUT.join(repr(shown.replace(CUT, "<cut>").encode("latin-1")).split("<cut>"))
        return leaf(text, literal=shown == whole and len(text) <= _MAX_LITERAL)

    def _by_repr(self, value: Any, statement: str) -> Value:
        name = statement.rpartition(" ")[2]
        zone = getattr(value, "tzinfo", None)
        if zone is not None and type(zone).__module__ != "datetime":
            return leaf(f"<datetime {value.replace(tzinfo=None).isoformat()}>", literal=False)
        key = repr(value.normalize()) if name == "Decimal" and value.is_finite() else None
        literal = not statement or self.imports.setdefault(name, statement) == statement
        return leaf(repr(value), literal=literal, key=key)

    def _collection(self, value: Any, base: Any, name: str, depth: int) -> Value:
        size = base.__len__(value)
        items = [self._value(item, name, depth + 1) for item in islice(base.__iter__(value), _MAX_ITEMS)]
        literal = len(items) == size and all(item["literal"] for item in items)
        if base in (set, frozenset):
            text = _joined(sorted(item["text"] for item in items), size)
            key = repr(sorted(item["key"] for item in items)) if literal else f"set of {size}"
            return leaf(_BRACKETS[base].format(text) if items else f"{base.__name__}()", literal=literal, key=key)
        text = _joined([item["text"] for item in items], size) + "," * (base is tuple and size == 1)
        parts = {f"[{index}]": item for index, item in enumerate(items)}
        return Value(key=f"{base.__name__} of {size}", text=_BRACKETS[base].format(text), literal=literal, parts=parts)

    def _dict(self, value: dict[Any, Any], depth: int) -> Value:
        size, parts, texts = dict.__len__(value), {}, []
        for key, item in islice(dict.items(value), _MAX_ITEMS):
            label = self._value(key, "", depth + 1)
            part = self._value(item, label["text"], depth + 1)
            texts.append(f"{label['text']}: {part['text']}")
            if label["literal"]:
                parts[f"[{label['text']}]"] = part
        literal = len(parts) == size and all(part["literal"] for part in parts.values())
        if self._as_argument and issubclass(type(value), defaultdict):
            literal = False
        key = f"dict of {sorted(parts) if len(parts) == size else size}"
        return Value(key=key, text=f"{{{_joined(texts, size)}}}", literal=literal, parts=parts)

    def _object(self, value: object, depth: int) -> Value:
        kind = type(value)
        is_own = self._workspace.is_own(module_file(str(kind.__module__)))
        if any(base.__module__.endswith("mock") for base in kind.__mro__) or issubclass(kind, BaseException):
            attributes = {}
        elif any(base.__name__.endswith(("Response", "ResponseBase")) for base in kind.__mro__):
            attributes = _of_response(value)
        elif fields := getattr(kind, "__dataclass_fields__", None):
            attributes = {name: part for name, part in _attributes(value) if name in fields}
            if all(fields[name].init for name in attributes):
                return self._record(kind, attributes, depth, literal=True)
        else:
            attributes = dict(_attributes(value)) if is_own or kind is SimpleNamespace else {}
        described = self._record(kind, attributes, depth, literal=False)
        if self._as_argument and (made := self._constructed.get(id(value))) and _is_same(made[2], described["parts"]):
            described.update({"text": made[1], "literal": True})
        return described

    def _record(self, kind: type, attributes: dict[str, object], depth: int, *, literal: bool) -> Value:
        # Public attributes come first, so that a difference is shown in one of them if it can be.
        names = sorted(attributes, key=lambda name: name.startswith("_"))
        parts = {f".{name}": self._value(attributes[name], name, depth + 1) for name in names}
        text = f"<{kind.__name__}>"
        if literal := literal and all(part["literal"] for part in [self.class_of(kind), *parts.values()]):
            text = f"{kind.__qualname__}({', '.join(name[1:] + '=' + part['text'] for name, part in parts.items())})"
        return Value(key=kind.__name__, text=text, literal=literal, parts=parts)


def _scalar(value: float | None) -> Value:
    if value is None:
        return leaf("None")
    if isinstance(value, int) and value.bit_length() > _MAX_INT_BITS:
        return leaf("<int>", literal=False, key=f"int {hash(value)}")
    if not math.isfinite(value):
        return leaf(f"float('{value}')", literal=not math.isnan(value))
    return leaf(repr(value), key=repr(int(value) if value == int(value) else value))


def _joined(texts: Iterable[str], size: int) -> str:
    return ", ".join([*texts, *([CUT] if size > _MAX_ITEMS else [])])


def _is_same(one: dict[str, Value], other: dict[str, Value]) -> bool:
    return one.keys() == other.keys() and all(
        part["key"] == other[name]["key"] and _is_same(part["parts"], other[name]["parts"])
        for name, part in one.items()
    )


def _own_dictionary(value: object) -> dict[str, Any]:
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _attributes(value: object) -> Iterator[tuple[str, object]]:
    found = _own_dictionary(value)
    for base in type(value).__mro__:
        for name, slot in vars(base).items():
            if type(slot) is MemberDescriptorType:
                with contextlib.suppress(AttributeError):
                    found[name] = slot.__get__(value)
    for name, part in found.items():
        if type(name) is str and not (name.startswith("_") and any(word in name for word in _BOOKKEEPING)):
            yield name, part


def _of_response(value: object) -> dict[str, object]:
    own = _own_dictionary(value)
    status = own.get("status_code", own.get("_status_code", getattr(type(value), "status_code", None)))
    if type(status) is not int:
        return dict(_attributes(value))
    attributes: dict[str, object] = {"status_code": status}
    for place, name in _BODIES.items():
        body = own.get(place)
        if type(body) is list and all(type(chunk) is bytes for chunk in body) and place != "data":
            body = b"".join(body)
        if issubclass(type(body), bytes | dict | list):
            attributes.setdefault(name, body)
    return attributes
