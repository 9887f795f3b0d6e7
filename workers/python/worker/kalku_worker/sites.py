"""Walks a file's syntax tree and describes each site as the protocol wants it."""

import __future__

import ast
from dataclasses import dataclass, replace

from . import forms, inert, noise
from .names import Names, written
from .source import Edit, Source, apply_edits
from .wire import Message

Function = ast.FunctionDef | ast.AsyncFunctionDef
# A site can have an effect only when its trigger is evaluated, matched or called.
Trigger = ast.expr | ast.match_case | Function
Identity = tuple[str, int, int, str]


def identity(site: Message) -> Identity:
    return site["spell"], site.get("start", 0), site["end"], site.get("replacement", "")


def first_line(function: Function) -> int:
    """As its code object gives it."""
    return (function.decorator_list[0] if function.decorator_list else function).lineno


@dataclass(frozen=True)
class _Place:
    """What lies around a node."""

    scope: tuple[str, ...] = ()
    statement: tuple[int, int] = (0, 0)
    noise: str = ""
    calls: tuple[str, ...] = ()
    in_fstring: bool = False
    # The subject of the match, inside a pattern.
    subject: ast.expr | None = None
    classes: tuple[ast.ClassDef, ...] = ()
    # The outermost function, inside its body: see patch.Unit.
    unit: Message | None = None
    # That function, at a literal which is one of its defaults.
    defaulted: Function | None = None


class FileSites:
    """Every site of every spell in one file."""

    def __init__(self, file: str, source: Source) -> None:
        self.file = file
        self.source = source
        self.sites: dict[Identity, Message] = {}
        self.triggers: dict[Identity, list[Trigger]] = {}
        self.skipped: list[Message] = []
        self._names = Names()
        self._inert: set[ast.AST | None] = set()
        self._noise: dict[ast.AST, str] = {}
        self._future_flags = 0
        for statement in source.tree.body:
            self._visit(statement, _Place())

    def _visit(self, node: ast.AST, place: _Place) -> None:
        self._inert.update(inert.parts(node, self._names))
        if node in self._inert:
            return
        self._noise.update(noise.covered(node, self._names))
        place = self._enter(node, place)
        for change in forms.changes(node, self.source, self._names, in_fstring=place.in_fstring):
            if change.trigger not in self._inert:
                self._add(change, node, place)
        self._descend(node, place)

    def _enter(self, node: ast.AST, place: _Place) -> _Place:
        if node in self._noise and not place.noise:
            place = replace(place, noise=self._noise[node])
        if isinstance(node, ast.stmt):
            place = replace(place, statement=self._header(node))
        match node:
            case ast.Call(function) | ast.Expr(ast.Call(function) | ast.Await(ast.Call(function))):
                if (name := written(function)) and name not in place.calls:
                    return replace(place, calls=(*place.calls, name))
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                return replace(place, scope=(*place.scope, name))
            case ast.ClassDef(name):
                return replace(place, scope=(*place.scope, name), classes=(*place.classes, node))
            case ast.Assign([ast.Name(name), *_]) | ast.AnnAssign(ast.Name(name)) if not place.unit:
                return replace(place, scope=(*place.scope, name))
            case ast.Import() | ast.ImportFrom():
                self._learn(node)
            case ast.If():
                self._skip_other_platform(node)
        return place

    def _descend(self, node: ast.AST, place: _Place) -> None:
        match node:
            case ast.JoinedStr(values):
                # Its pieces of text are one literal with it.
                for field in values:
                    if isinstance(field, ast.FormattedValue) and self.source.holds(field.value):
                        self._visit(field.value, replace(place, in_fstring=True))
            case ast.expr() if type(node).__name__ == "TemplateStr":
                for piece in ast.iter_child_nodes(node):
                    if not isinstance(piece, ast.Constant):
                        self._visit(vars(piece)["value"], replace(place, in_fstring=True))
            case ast.Match(subject, cases):
                self._visit(subject, place)
                for case in cases:
                    header = replace(place, statement=self._case_header(case))
                    self._visit(case.pattern, replace(header, subject=subject))
                    for child in filter(None, [case.guard, *case.body]):
                        self._visit(child, header)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if not place.unit:
                self._visit_outermost(node, place)
            case _:
                for part in ast.iter_child_nodes(node):
                    if part._fields and not isinstance(part, ast.Name):
                        self._visit(part, place)

    def _visit_outermost(self, function: Function, place: _Place) -> None:
        for decorator in function.decorator_list:
            self._visit(decorator, place)
        unit = self._unit(function, place.classes)
        arguments = function.args
        keywords = zip([argument.arg for argument in arguments.kwonlyargs], arguments.kw_defaults, strict=True)
        for slot, default in [*enumerate(arguments.defaults), *keywords]:
            if isinstance(default, ast.Constant):
                self._visit(default, replace(place, unit={**unit, "default": slot}, defaulted=function))
            elif default:
                self._visit(default, place)
        for statement in function.body:
            self._visit(statement, replace(place, unit=unit))

    def _add(self, change: forms.Change, node: ast.AST, place: _Place) -> None:
        start, end = change.edits[0].start, change.edits[-1].end
        within = [Edit(edit.start - start, edit.end - start, edit.text) for edit in change.edits]
        replacement = apply_edits(self.source.content[start:end], within)
        rule = place.noise or self._noise.get(change.trigger, "")
        if isinstance(node, ast.Expr):
            rule = rule or noise.of_removed_call(node, self._names)
        elif change.spell == "await":
            rule = place.noise
        site: Message = {
            "file": self.file,
            "start": start,
            "end": end,
            "replacement": replacement.decode(self.source.encoding),
            "spell": change.spell,
            "enclosing": ".".join(place.scope) or "<module>",
            "statement": self._case_header(change.trigger)
            if isinstance(change.trigger, ast.match_case)
            else place.statement,
            "noise": rule,
            "calls": place.calls,
            "data": place.unit,
        }
        if site["replacement"].encode() != replacement:
            # The report's UTF-8 would not be this file's encoding; the edits are ASCII.
            site["edits"] = [edit._asdict() for edit in change.edits]
        self.sites[identity(site)] = site
        self.triggers.setdefault(identity(site), []).append(place.defaulted or place.subject or change.trigger)

    def _learn(self, node: ast.Import | ast.ImportFrom) -> None:
        self._names.learn(node)
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            for alias in node.names:
                if alias.name == "annotations":
                    self._future_flags = __future__.annotations.compiler_flag

    def _skip_other_platform(self, node: ast.If) -> None:
        taken = inert.on_this_platform(node.test, self._names)
        if taken is None:
            return
        self._noise[node.test] = "platform"
        if other := node.orelse if taken else node.body:
            self._inert.update(other)
            span = {"start": self.source.start(other[0]), "end": self.source.end(other[-1])}
            self.skipped.append({"file": self.file, "reason": inert.NOT_BUILT, **span})

    def _header(self, node: ast.stmt) -> tuple[int, int]:
        """A simple statement whole, a compound one up to the end of its last expression."""
        start = self.source.start(node)
        if not hasattr(node, "body") and not isinstance(node, ast.Match):
            return start, self.source.end(node)
        parts = [
            inner
            for part in ast.iter_child_nodes(node)
            if not isinstance(part, ast.stmt | ast.match_case | ast.ExceptHandler)
            for inner in ([part] if isinstance(part, ast.expr) else ast.iter_child_nodes(part))
            if isinstance(inner, ast.expr)
        ]
        return min([start, *map(self.source.start, parts)]), max([start, *map(self.source.end, parts)])

    def _case_header(self, case: ast.match_case) -> tuple[int, int]:
        return self.source.case_start(case), self.source.end(case.guard or case.pattern)

    def _unit(self, function: Function, classes: tuple[ast.ClassDef, ...]) -> Message:
        headers = [f"{self.source.indentation(node)}class {node.name}:" for node in classes]
        if (classes[0] if classes else function).col_offset:
            headers.insert(0, "if True:")
        return {
            "first_line": first_line(function),
            "last_line": function.end_lineno,
            "headers": headers,
            "encoding": self.source.encoding,
            "flags": self._future_flags,
        }
