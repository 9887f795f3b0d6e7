"""Makes new calls from those of the tests, the same on every run.

An argument keeps its type, unless a test passed another.
"""

import ast
import random
import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import Any

from .witness_calls import Argument, Call, Observed, source_text

_MAX_NUMBERS = 12
_MAX_STRINGS = 8
_MAX_MARKS = 4
_MAX_LENGTH = 130
_MAX_CALL_TEXT = 400
_BRACKETS = {ast.List: ("[", "]"), ast.Tuple: ("(", ")"), ast.Set: ("{", "}")}
_SEPARATOR = re.compile(r"\W")
_WORD_END = re.compile(r"\w(?=\W)")
_WORD_START = re.compile(r"\w+(?=\w\W)")
_DIGITS = re.compile(r"\d+")


class Variations:
    def __init__(self, content: bytes, offset: int, seeds: list[Observed]) -> None:
        """content is the file that has the site at this offset. Its constants are tried, the nearest first."""
        self._seeds = seeds
        constants = _constants(content, offset)
        numbers = [value for value in constants if type(value) in (int, float)][:_MAX_NUMBERS]
        self._numbers = list(dict.fromkeys(chain.from_iterable((n, n + 1, n - 1) for n in numbers)))
        self._strings = [value for value in constants if type(value) is str and 0 < len(value) <= 30][:_MAX_STRINGS]
        self._marks = ["1", *list(dict.fromkeys(_SEPARATOR.findall("".join(self._strings))))[:_MAX_MARKS]]
        self._passed: dict[tuple[str, str], dict[str, None]] = {}
        for seed in seeds:
            for argument in seed["call"]["arguments"]:
                self._passed.setdefault((seed["call"]["function"], argument["name"]), {})[argument["text"]] = None

    def calls(self, count: int) -> list[Call]:
        """The seeds, then calls with one change, each seed in turn, and then calls with two."""
        chance, seeds = random.Random(0), self._seeds
        rows = zip_longest(*(self._neighbours(seed["call"], seed["defaults"]) for seed in seeds))
        once = _distinct(chain((seed["call"] for seed in seeds), filter(None, chain.from_iterable(rows))), count)
        defaults = {seed["call"]["function"]: seed["defaults"] for seed in seeds}
        twice: list[Call] = []
        for call in chance.sample(once, min(len(once), count // 20)):
            neighbours = list(islice(self._neighbours(call, defaults[call["function"]]), count // 4))
            twice += chance.sample(neighbours, min(len(neighbours), 15))
        return _distinct(iter(once + twice), 2 * count)

    def simpler(self, call: Call, count: int) -> list[Call]:
        arguments = call["arguments"]
        fewer: list[Call] = [
            {**call, "arguments": [other for other in arguments if other is not argument]}
            for argument in arguments
            if argument["passed"] == "keyword"
        ]
        length = len(source_text(call))
        candidates = chain(fewer, islice(self._neighbours(call, {}), 5 * count))
        return _distinct((one for one in candidates if len(source_text(one)) < length), count)

    def _neighbours(self, call: Call, defaults: dict[str, str]) -> Iterator[Call]:
        given = {argument["name"] for argument in call["arguments"]}
        left_out = [
            Argument(name=name, passed="keyword", text=defaults[name]) for name in defaults if name not in given
        ]
        trees = {one["name"]: ast.parse(one["text"], mode="eval") for one in [*call["arguments"], *left_out]}
        # A comparison of two arguments has its boundary where they are equal.
        own = [node.value for tree in trees.values() for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        numbers = [*(n for n in own[:_MAX_NUMBERS] if isinstance(n, int | float)), *self._numbers]

        def varied(argument: Argument) -> Iterator[Call]:
            others = self._passed.get((call["function"], argument["name"]), ())
            for text in chain(self._texts(trees[argument["name"]].body, numbers), islice(others, 10)):
                new: Argument = {**argument, "text": text}
                arguments = [new if one is argument else one for one in call["arguments"]]
                yield {**call, "arguments": arguments if argument["name"] in given else [*arguments, new]}

        rows = zip_longest(*map(varied, [*call["arguments"], *left_out]))
        return filter(None, chain.from_iterable(rows))

    def _texts(self, node: ast.expr, numbers: list[float]) -> Iterator[str]:
        """The texts of an expression with one change."""
        match node:
            case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
                yield from map(repr, self._values(ast.literal_eval(node), numbers))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                texts = list(map(ast.unparse, items))
                opening, closing = _BRACKETS[type(node)]
                for row in self._rows(texts, items, numbers):
                    if row or opening != "{":
                        yield opening + ", ".join(row) + "," * (opening == "(" and len(row) == 1) + closing
            case ast.Dict(keys, values):
                labels = [f"{ast.unparse(key)}: " for key in keys if key]
                texts = [label + ast.unparse(value) for label, value in zip(labels, values, strict=True)]
                for row in chain(_shorter(texts), self._replaced(texts, labels, values, numbers)):
                    yield f"{{{', '.join(row)}}}"
            case ast.Call(function, positional, keywords):
                labels = [""] * len(positional) + [f"{keyword.arg}=" for keyword in keywords]
                values = [*positional, *(keyword.value for keyword in keywords)]
                texts = [label + ast.unparse(value) for label, value in zip(labels, values, strict=True)]
                for row in self._replaced(texts, labels, values, numbers):
                    yield f"{ast.unparse(function)}({', '.join(row)})"

    def _rows(self, texts: list[str], items: list[ast.expr], numbers: list[float]) -> Iterator[list[str]]:
        yield from _shorter(texts)
        yield texts[::-1]
        for length in _lengths([len(texts) + 1, *numbers]):
            yield (texts * length)[:length]
        yield from self._replaced(texts, [""] * len(texts), items, numbers)

    def _replaced(
        self, texts: list[str], labels: list[str], values: list[ast.expr], numbers: list[float]
    ) -> Iterator[list[str]]:
        for column in zip_longest(*(self._texts(value, numbers) for value in values)):
            for index, text in enumerate(column):
                if text is not None:
                    yield [*texts[:index], labels[index] + text, *texts[index + 1 :]]

    def _values(self, value: Any, numbers: list[float]) -> Iterator[object]:
        if isinstance(value, bool):
            yield not value
        elif isinstance(value, int | float):
            near = [value + 1, value - 1, 0, 1, *numbers, -value, 2 * value, value // 2]
            # Places in a table, and other orders of magnitude.
            near += [*range(2, 13), 10 * value, 1000 * value, 1000_000 * value]
            yield from (type(value)(n) for n in near if abs(n) < 1e40)
        elif isinstance(value, bytes):
            yield from (text.encode("latin-1", "ignore") for text in self._edits(value.decode("latin-1"), numbers))
        elif isinstance(value, str):
            yield from self._edits(value, numbers)

    def _edits(self, text: str, numbers: list[float]) -> Iterator[str]:
        yield from ("", text[:-1], text[1:], text[:1], text + text[-1:], text.swapcase(), f" {text}")
        # Code that takes text apart looks at what lies beside a separator, wherever it cuts.
        yield from (_WORD_END.sub(mark.replace("\\", "\\\\"), text) for mark in self._marks)
        yield _WORD_START.sub("", text, count=1)
        yield from (text[: part.start()] for part in list(_SEPARATOR.finditer(text))[-3:])
        for other in self._strings:
            yield from (other, text + other, other + text)
        for digits in list(_DIGITS.finditer(text))[:-9:-1]:
            for n in (0, int(digits[0]) + 1, 10, *(n for n in numbers[:3] if isinstance(n, int) and n > 0)):
                yield f"{text[: digits.start()]}{n:0{len(digits[0])}}{text[digits.end() :]}"
        for length in _lengths(numbers):
            yield ((text or "a") * length)[:length]


def _shorter(texts: list[str]) -> Iterator[list[str]]:
    yield from ([], texts[:1], texts[1:], texts[:-1])


def _lengths(numbers: list[float]) -> Iterator[int]:
    return (n for n in dict.fromkeys(numbers) if type(n) is int and 0 < n <= _MAX_LENGTH)


def _distinct(calls: Iterator[Call], count: int) -> list[Call]:
    found: dict[str, Call] = {}
    for call in islice(calls, 4 * count):
        if len(text := source_text(call)) <= _MAX_CALL_TEXT:
            found.setdefault(text, call)
        if len(found) == count:
            break
    return list(found.values())


def _constants(content: bytes, offset: int) -> list[Any]:
    """A constant that is named near the site counts as being where its name is."""
    line, tree = content.count(b"\n", 0, offset) + 1, ast.parse(content)
    named = {
        target.id: node.value.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Constant)
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if isinstance(target, ast.Name)
    }
    found: list[tuple[int, object]] = []
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value):
                found.append((abs(node.lineno - line), value))
            case ast.Name(name) | ast.Attribute(_, name) if name in named:
                found.append((abs(node.lineno - line), named[name]))
    found.sort(key=lambda pair: pair[0])
    return list(dict.fromkeys(value for _, value in found if not isinstance(value, bool)))
