"""Walks a file's syntax tree and describes each site as the protocol wants it."""

import __future__

import ast
import copy
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from . import declarations, forms, noise, platform_checks
from .names import Names, written
from .protocol import EnclosingFunction, Site, Skipped
from .source import Edit, Source, apply_edits
from .value_kinds import ValueKinds


class Declaration(NamedTuple):
    """A statement with a site in one of its types. Python may keep a type as text, so no probe can go inside it."""

    statement: ast.stmt


Function = ast.FunctionDef | ast.AsyncFunctionDef
# A site can have an effect only when its trigger is evaluated, matched, called or declared.
Trigger = ast.expr | ast.match_case | Function | Declaration
Identity = tuple[str, int, int, str]

_CHANGEABLE = ast.Constant | ast.Compare | ast.BoolOp | ast.IfExp | ast.Not


def identity(site: Site) -> Identity:
    return site["spell"], site["start"], site["end"], site["replacement"]


def first_line(function: Function) -> int:
    """The line that the function's code object starts on."""
    return (function.decorator_list[0] if function.decorator_list else function).lineno


@dataclass(frozen=True)
class _Place:
    """What lies around a node."""

    scope: tuple[str, ...] = ()
    # The statement that the last name of the scope stands for.
    declaration: ast.stmt | None = None
    kinds: ValueKinds = field(default_factory=ValueKinds)
    # The innermost statement, and the span of its header.
    node: ast.stmt | None = None
    statement: tuple[int, int] = (0, 0)
    noise: str = ""
    calls: tuple[str, ...] = ()
    in_fstring: bool = False
    classes: tuple[ast.ClassDef, ...] = ()
    # Directly in a function, where Python does not evaluate the annotations of variables.
    is_local: bool = False
    # Set within the body of a function, and at a literal that is one of its defaults.
    function: EnclosingFunction | None = None
    # Replaces the trigger of each change: in a pattern, a default or a type.
    trigger: Trigger | None = None


def _within(place: _Place, name: str) -> _Place:
    """The place inside the present statement, which declares the name."""
    return replace(place, scope=(*place.scope, name), declaration=place.node)


class FileSites:
    """Every site of every spell in one file."""

    def __init__(self, file: str, source: Source) -> None:
        self.file = file
        self.source = source
        self.sites: dict[Identity, Site] = {}
        self.triggers: dict[Identity, list[Trigger]] = {}
        self.skipped: list[Skipped] = []
        self._names = Names()
        self._ignored: set[ast.AST] = set()
        self._types: set[ast.AST | None] = set()
        self._noise: dict[ast.AST, str] = {}
        self._future_flags = 0
        module = _Place()
        for statement in source.tree.body:
            self._visit(statement, module)

    def _visit(self, node: ast.AST, place: _Place) -> None:
        self._ignored.update(declarations.ignored_parts(node, self._names))
        if node in self._ignored:
            return
        if isinstance(node, ast.AnnAssign) and place.is_local:
            self._ignored.add(node.annotation)
        self._types.update(declarations.type_parts(node, self._names))
        if node in self._types:
            self._visit_type(node, place)
            return
        self._noise.update(noise.covered(node, self._names))
        place = self._enter(node, place)
        changes = forms.changes(node, self.source, self._names, in_fstring=place.in_fstring)
        for change in [*changes, *forms.arithmetic(node, self.source, place.kinds)]:
            if change.trigger not in self._ignored:
                self._add(change, node, place)
        before = len(self.sites)
        self._descend(node, place)
        place.kinds.learn(node)
        if isinstance(node, ast.Return) and node.value and len(self.sites) == before:
            annotation = getattr(place.declaration, "returns", None)
            for change in forms.emptied(node.value, annotation, self.source, place.kinds):
                self._add(change, node, place)

    def _visit_type(self, node: ast.AST, place: _Place) -> None:
        self._types.discard(node)
        if isinstance(node, ast.Constant) and declarations.is_quoted_with_values(node, self._names):
            self._skip(node, node, "an annotation in quotes", "it holds values", "write it without the quotes")
        for value in declarations.values_in(node, self._names):
            self._noise.update(noise.in_annotation(value))
            # The header of a function ends before the annotation of its last parameter.
            statement = place.statement[0], max(place.statement[1], self.source.end(value))
            trigger = place.trigger or (Declaration(place.node) if place.node else None)
            self._visit(value, replace(place, statement=statement, trigger=trigger))

    def _enter(self, node: ast.AST, place: _Place) -> _Place:
        if node in self._noise and not place.noise:
            place = replace(place, noise=self._noise[node])
        if isinstance(node, ast.stmt):
            place = replace(place, node=node, statement=self._header(node))
        match node:
            case ast.Call(function) | ast.Expr(ast.Call(function) | ast.Await(ast.Call(function))):
                if (name := written(function)) and name not in place.calls:
                    return replace(place, calls=(*place.calls, name))
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                return replace(_within(place, name), is_local=True, kinds=ValueKinds(place.kinds))
            case ast.ClassDef(name):
                return replace(
                    _within(place, name), classes=(*place.classes, node), is_local=False, kinds=ValueKinds(place.kinds)
                )
            case ast.Assign([ast.Name(name), *_]) | ast.AnnAssign(ast.Name(name)) if not place.function:
                return _within(place, name)
            case ast.Import() | ast.ImportFrom():
                self._learn(node)
            case ast.If():
                self._skip_other_platform(node, place)
        return place

    def _descend(self, node: ast.AST, place: _Place) -> None:
        match node:
            case ast.JoinedStr(values):
                # Its pieces of text are one literal with it.
                for value in values:
                    if isinstance(value, ast.FormattedValue):
                        self._visit_field(value.value, node, place)
            case ast.expr() if type(node).__name__ == "TemplateStr":
                for piece in ast.iter_child_nodes(node):
                    if not isinstance(piece, ast.Constant):
                        self._visit(vars(piece)["value"], replace(place, in_fstring=True))
            case ast.Match(subject, cases):
                self._visit(subject, place)
                for case in cases:
                    header = replace(place, statement=self._case_header(case))
                    self._visit(case.pattern, replace(header, trigger=subject))
                    for child in filter(None, [case.guard, *case.body]):
                        self._visit(child, header)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if not place.function:
                self._visit_outermost(node, place)
            case _:
                for part in ast.iter_child_nodes(node):
                    if part._fields and not isinstance(part, ast.Name):
                        self._visit(part, place)

    def _visit_field(self, value: ast.expr, text: ast.JoinedStr, place: _Place) -> None:
        if self.source.is_placed_right(value):
            self._visit(value, replace(place, in_fstring=True))
        elif not place.noise and any(isinstance(part, _CHANGEABLE) for part in ast.walk(value)):
            detail = "Python before 3.12 gives a wrong position for it"
            self._skip(text, text, "an expression in an f-string", detail, "set python.interpreter to 3.12 or newer")

    def _visit_outermost(self, function: Function, place: _Place) -> None:
        """Decorators and annotations run when the function is defined, so they belong to the code around it."""
        arguments = function.args
        parameters = [part for part in ast.iter_child_nodes(arguments) if isinstance(part, ast.arg)]
        for part in filter(None, [*function.decorator_list, *parameters, function.returns]):
            self._visit(part, place)
        enclosing = self._describe(function, place.classes)
        keywords = zip([argument.arg for argument in arguments.kwonlyargs], arguments.kw_defaults, strict=True)
        defaults: list[tuple[int | str, ast.expr | None]] = [*enumerate(arguments.defaults), *keywords]
        for slot, default in defaults:
            if isinstance(default, ast.Constant):
                at_default: EnclosingFunction = {**enclosing, "default": slot}
                self._visit(default, replace(place, function=at_default, trigger=function))
            elif default:
                self._visit(default, place)
        for statement in function.body:
            self._visit(statement, replace(place, function=enclosing))

    def _add(self, change: forms.Change, node: ast.AST, place: _Place) -> None:
        start, end = change.edits[0].start, change.edits[-1].end
        within = [Edit(edit.start - start, edit.end - start, edit.text) for edit in change.edits]
        replacement = apply_edits(self.source.content[start:end], within)
        rule = place.noise or self._noise.get(change.trigger, "")
        if isinstance(node, ast.Expr):
            rule = rule or noise.of_removed_call(node, self._names)
        elif change.spell == "await":
            rule = place.noise
        site: Site = {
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
            "data": place.function,
        }
        if place.declaration:
            site["declaration"] = self.source.declaration_start(place.declaration), self.source.end(place.declaration)
        if same := forms.same_as(change, self.source):
            site["same_as"] = same
        if site["replacement"].encode() != replacement:
            # The report's UTF-8 would not be this file's encoding; the edits are ASCII.
            site["edits"] = [{"start": edit.start, "end": edit.end, "text": edit.text} for edit in change.edits]
        self.sites[identity(site)] = site
        self.triggers.setdefault(identity(site), []).append(place.trigger or change.trigger)

    def _learn(self, node: ast.Import | ast.ImportFrom) -> None:
        self._names.learn(node)
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            for alias in node.names:
                if alias.name == "annotations":
                    self._future_flags = __future__.annotations.compiler_flag

    def _skip_other_platform(self, node: ast.If, place: _Place) -> None:
        value = platform_checks.value_here(node.test, self._names)
        if value is None:
            return
        self._noise[node.test] = "platform"
        other = node.orelse if value else node.body
        if changeable := [statement for statement in other if self._has_changes(statement, place)]:
            condition = ast.unparse(node.test)
            fix = "set python.interpreter to a version that runs this branch" if "version_info" in condition else ""
            self._skip(changeable[0], changeable[-1], "not built here", f"{condition} is {value}", fix)
        self._ignored.update(other)

    def _has_changes(self, statement: ast.stmt, place: _Place) -> bool:
        trial = copy.copy(self)
        trial.sites, trial.triggers, trial.skipped, trial._names = {}, {}, [], copy.deepcopy(self._names)
        trial._visit(statement, place)
        # Nearly every branch has a site of these, and they are seldom asked for.
        usual = [site for site in trial.sites.values() if site["spell"] not in ("arithmetic", "return")]
        return bool(trial.skipped) or any(not site["noise"] for site in usual)

    def _skip(self, first: ast.expr | ast.stmt, last: ast.expr | ast.stmt, reason: str, detail: str, fix: str) -> None:
        start, end = self.source.start(first), self.source.end(last)
        self.skipped.append(Skipped(file=self.file, reason=reason, detail=detail, fix=fix, start=start, end=end))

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

    def _describe(self, function: Function, classes: tuple[ast.ClassDef, ...]) -> EnclosingFunction:
        headers = [f"{self.source.indentation(node)}class {node.name}:" for node in classes]
        if (classes[0] if classes else function).col_offset:
            headers.insert(0, "if True:")
        return {
            "first_line": first_line(function),
            "last_line": function.end_lineno or function.lineno,
            "headers": headers,
            "encoding": self.source.encoding,
            "future_flags": self._future_flags,
            "default": None,
        }
