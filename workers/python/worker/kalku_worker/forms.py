"""The forms of each spell: what can be changed at one node of the syntax tree."""

import ast
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from .names import Names
from .source import Edit, Source
from .value_kinds import ValueKinds

SPELLS = ["arm", "compare", "connect", "negate", "literal", "call", "await", "arithmetic", "return"]

_OPPOSITE: dict[type[ast.cmpop], str] = {
    ast.GtE: ">",
    ast.Gt: ">=",
    ast.LtE: "<",
    ast.Lt: "<=",
    ast.Eq: "!=",
    ast.NotEq: "==",
    ast.Is: "is not",
    ast.IsNot: "is",
    ast.In: "not in",
    ast.NotIn: "in",
}
# The opposite of each of these is its negation.
_NEGATABLE = ast.Eq | ast.NotEq | ast.Is | ast.IsNot | ast.In | ast.NotIn
_NEIGHBOUR: dict[type[ast.operator], str] = {
    ast.Add: "-",
    ast.Sub: "+",
    ast.Mult: "/",
    ast.Div: "*",
    ast.FloorDiv: "*",
    ast.Mod: "*",
}
_TIMEOUT_POSITION = {"asyncio.wait_for": 1, "asyncio.timeout": 0}
_NOT = re.compile(rb"not[ \t]*")
_BASES = (b"0x", b"0o", b"0b")


class Change(NamedTuple):
    spell: str
    # The change can have an effect only when this is evaluated or, being a case, matches.
    trigger: ast.expr | ast.match_case
    edits: list[Edit]


def changes(node: ast.AST, source: Source, names: Names, *, in_fstring: bool) -> Iterator[Change]:
    match node:
        case ast.Constant() | ast.MatchSingleton() | ast.JoinedStr():
            yield from _literal(node, source, in_fstring=in_fstring)
        case ast.Call():
            for timeout in timeouts(node, names):
                yield Change("await", timeout, [Edit(source.start(timeout), source.end(timeout), "None")])
        case ast.Compare(left, operators, rights):
            for before, operator, after in zip([left, *rights], operators, rights, strict=False):
                yield Change(
                    "compare", node, [Edit(*source.operator_between(before, after), _OPPOSITE[type(operator)])]
                )
        case ast.BoolOp(connective, values):
            other = "or" if isinstance(connective, ast.And) else "and"
            for before, after in itertools.pairwise(values):
                yield Change("connect", node, [Edit(*source.operator_between(before, after), other)])
        case ast.UnaryOp(ast.Not()) if keyword := _NOT.match(source.content, source.start(node)):
            end = source.end(node)
            yield Change("negate", node, [Edit(*keyword.span(), ""), Edit(end, end, "")])
        case ast.If(test) | ast.While(test) | ast.IfExp(test):
            yield from _inverted(test, source)
        case ast.Expr(ast.Call() | ast.Await(ast.Call())):
            yield Change("call", node.value, [Edit(source.start(node), source.end(node), "pass")])
        case ast.Match(_, cases) if len(cases) > 1:
            for case in cases:
                yield Change("arm", case, [Edit(source.case_start(case), source.end(case.body[-1]), "")])


def arithmetic(node: ast.AST, source: Source, kinds: ValueKinds) -> Iterator[Change]:
    match node:
        case ast.BinOp(left, operator, right) | ast.AugAssign(left, operator, right):
            if type(operator) in _NEIGHBOUR and kinds.may_be_numbers(left, right):
                trigger, ending = (node, "") if isinstance(node, ast.BinOp) else (right, "=")
                edit = Edit(*source.operator_between(left, right), _NEIGHBOUR[type(operator)] + ending)
                yield Change("arithmetic", trigger, [edit])
        case ast.Call(ast.Name("min" | "max" as name) as function, operands):
            if len(operands) == 1 or kinds.may_be_numbers(*operands):
                other = "max" if name == "min" else "min"
                yield Change("arithmetic", node, [Edit(source.start(function), source.end(function), other)])


def emptied(value: ast.expr, annotation: ast.expr | None, source: Source, kinds: ValueKinds) -> Iterator[Change]:
    """The `return` spell, for the value of a return statement and the annotation of its function."""
    empty = kinds.empty_like(value, annotation)
    is_answer = ast.unparse(value).replace("'", '"') not in (empty, "None", "NotImplemented", '""', "[]", "{}", "()")
    # Without its only yield, the function would no longer be a generator.
    if is_answer and not any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(value)):
        start = source.start(value)
        space = " " if source.content[start - 1 : start].isalpha() else ""
        yield Change("return", value, [Edit(start, source.end(value), space + empty)])


def same_as(change: Change, source: Source) -> tuple[int, int] | None:
    """The span of the `compare` site that makes the same program as this change, if there is one."""
    match change.spell, change.trigger:
        case "negate", ast.Compare(left, [op], [right]) | ast.UnaryOp(ast.Not(), ast.Compare(left, [op], [right])):
            return source.operator_between(left, right) if isinstance(op, _NEGATABLE) else None
    return None


def timeouts(call: ast.Call, names: Names) -> list[ast.expr]:
    """The arguments that give a call a deadline."""
    found = [keyword.value for keyword in call.keywords if keyword.arg == "timeout"]
    position = _TIMEOUT_POSITION.get(names.resolve(call.func))
    if position is not None and not any(isinstance(argument, ast.Starred) for argument in call.args):
        found += call.args[position : position + 1]
    return [value for value in found if not (isinstance(value, ast.Constant) and value.value is None)]


def _inverted(test: ast.expr, source: Source) -> Iterator[Change]:
    match test:
        case ast.UnaryOp(ast.Not()) | ast.Constant(bool()):
            return  # dropping the `not`, or changing the literal, is the same wekufe
    start, end = source.start(test), source.end(test)
    space = " " if source.content[start - 1 : start].isalpha() else ""
    yield Change("negate", test, [Edit(start, start, space + "not ("), Edit(end, end, ")")])


def _literal(
    node: ast.Constant | ast.MatchSingleton | ast.JoinedStr, source: Source, *, in_fstring: bool
) -> Iterator[Change]:
    start, end = source.start(node), source.end(node)
    # Before Python 3.12, a string inside an f-string cannot use the outer quotes.
    empty = 2 * chr(source.content[end - 1]) if in_fstring else '""'
    value = "text" * len(node.values) if isinstance(node, ast.JoinedStr) else node.value
    match value:
        case bool():
            replacement = str(not value)
        case int() | float() if value + 1 != value and source.content[start : start + 2].lower() not in _BASES:
            replacement = repr(round(value + 1, 12))
        case str() if value:
            replacement = empty
        case bytes() if value:
            replacement = "b" + empty
        case _:
            return
    # A pattern is no expression: the walk gives its changes the subject of the match as their trigger.
    trigger = ast.Constant(value) if isinstance(node, ast.MatchSingleton) else node
    yield Change("literal", trigger, [Edit(start, end, replacement)])
