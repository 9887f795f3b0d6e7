"""The noise rules: code whose survivors nobody would write a test for."""

import ast
import re
from collections.abc import Iterator

from . import forms
from .names import Names, written

_LOGGING = re.compile(
    r"(^|[._])(log|logger|logging|getLogger\(\)|get_logger\(\))"
    r"\.(trace|debug|info|success|warn|warning|error|exception|critical|fatal|log|isEnabledFor|getLogger)$",
    re.IGNORECASE,
)
_ERROR_CLASS = re.compile(r"(Error|Exception|Warning)$")
_LOCK = re.compile(r"lock|mutex|sem|cond", re.IGNORECASE)
_RELEASES = {"close", "aclose", "wait_closed", "dispose", "cleanup", "release"}
_MESSAGE_CALLS = {"warnings.warn", "warnings.warn_explicit", "sys.exit"}
_CACHES = {"functools.lru_cache"}
_HELP_CALLS = {"ArgumentParser", "add_argument", "add_argument_group", "add_parser", "add_subparsers"}
_HELP_KEYWORDS = {"description", "epilog", "metavar", "title", "usage"}
_FIELD_HELP_KEYWORDS = {*_HELP_KEYWORDS, "example", "examples"}
# What forms, models and admin pages show beside a value.
_LABELS = {"help_text", "verbose_name", "verbose_name_plural", "short_description", "empty_label"}
_FIELD_LABELS = {"label", "placeholder", "description", "error_messages"}
_TRANSLATIONS = re.compile(r"(^|\.)(_|(lazy_)?n?p?gettext(_lazy|_noop)?)$")
_METADATA = re.compile(
    r"__(all|author|author_email|copyright|credits|description|docformat|email|license"
    r"|maintainer|maintainer_email|status|title|url|version)__"
)

Covered = Iterator[tuple[ast.AST, str]]


def of_removed_call(statement: ast.Expr, names: Names) -> str:
    call = statement.value.value if isinstance(statement.value, ast.Await) else statement.value
    name = names.resolve(call)[: -len("()")]
    receiver, _, method = name.rpartition(".")
    if _LOGGING.search(name):
        return "logging"
    if method == "acquire" or (method == "release" and _LOCK.search(receiver)):
        return "locking"
    return "release" if receiver and method in _RELEASES else ""


def covered(node: ast.AST, names: Names) -> Covered:
    """The parts of a node that are noise, each with all below it, and the rule that says so."""
    match node:
        case ast.Call():
            yield from _in_call(node, names)
        case ast.Raise(ast.Call() as error):
            yield from _messages(error)
        case ast.Assert(_, ast.expr() as message):
            yield message, "message"
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]) as guard, body):
            yield from ((part, "main-guard") for part in [guard, *body])
        case ast.If(ast.Call(function) as guard) if _LOGGING.search(names.resolve(function)):
            yield guard, "logging"
        case ast.Assign([ast.Name(name)]) | ast.AugAssign(ast.Name(name)) | ast.AnnAssign(ast.Name(name)):
            if _METADATA.fullmatch(name):
                yield node, "metadata"
        case ast.Assign([ast.Attribute(_, "short_description")], value):
            yield value, "label"
        case ast.FunctionDef("__hash__"):
            yield from ((part, "hashing") for part in ast.walk(node) if isinstance(part, ast.BinOp))
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            yield from _messages_by_name(node, names)
        case ast.ClassDef(_, bases) if any(_ERROR_CLASS.search(written(base)) for base in bases):
            for inner in ast.walk(node):
                if isinstance(inner, ast.Call) and written(inner.func) == "super().__init__":
                    yield from _messages(inner)
        case ast.ClassDef():
            yield from _in_class(node)


def in_annotation(value: ast.expr) -> Covered:
    """The documentation in one value of an annotation, such as Field(description=...)."""
    match value:
        case ast.Constant(str()) | ast.Call(ast.Name("Doc") | ast.Attribute(_, "Doc")):
            yield value, "help-text"
        case ast.Call(keywords=keywords):
            yield from ((keyword, "help-text") for keyword in keywords if keyword.arg in _FIELD_HELP_KEYWORDS)


def _in_class(owner: ast.ClassDef) -> Covered:
    bases = " ".join(map(written, owner.bases))
    for statement in owner.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) if name in _LABELS and _is_text(value):
                yield value, "label"
            case ast.Assign([ast.Name("help")], value) if "Command" in bases:
                yield value, "help-text"
            case ast.Assign(_, ast.Tuple([_, *_, label])) if "Choices" in bases and _is_text(label):
                yield label, "label"


def _labels(call: ast.Call, name: str) -> Iterator[ast.expr]:
    if _TRANSLATIONS.search(name):
        yield from filter(_is_text, call.args)
    is_field = name.endswith("Field")
    # The first argument of a relation is the other model.
    if is_field and name.startswith(("django.db.", "wtforms.")) and not re.search("(One|Many)To(One|Many)", name):
        yield from filter(_is_text, call.args[:1])
    for keyword in call.keywords:
        is_admin = keyword.arg == "description" and name.startswith("django.contrib.admin.")
        if keyword.arg in _LABELS or (is_field and keyword.arg in _FIELD_LABELS) or is_admin:
            yield keyword.value


def _in_call(call: ast.Call, names: Names) -> Covered:
    name = names.resolve(call.func)
    yield from ((label, "label") for label in _labels(call, name))
    if _LOGGING.search(name):
        yield call, "logging"
    elif name.rpartition(".")[2] == "deprecated":
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        yield from ((argument, "message") for argument in arguments if _is_text(argument))
    elif name in _CACHES:
        yield call, "capacity"
    elif name in _MESSAGE_CALLS or _ERROR_CLASS.search(name):
        yield from _messages(call)
    for keyword in call.keywords:
        if keyword.arg == "help" or (keyword.arg in _HELP_KEYWORDS and name.rpartition(".")[2] in _HELP_CALLS):
            yield keyword, "help-text"
        elif keyword.arg == "stacklevel":
            yield keyword, "message"
        elif keyword.arg == "buffering":
            yield keyword, "capacity"
    for timeout in forms.timeouts(call, names):
        yield timeout, "concurrency"


def _messages(call: ast.Call) -> Covered:
    for argument in _message_arguments(call):
        if _is_text(argument):
            yield argument, "message"


def _message_arguments(call: ast.Call) -> list[ast.expr]:
    return call.args + [keyword.value for keyword in call.keywords if keyword.arg in {"msg", "message", "detail"}]


def _messages_by_name(function: ast.FunctionDef | ast.AsyncFunctionDef, names: Names) -> Covered:
    """Text that is put in a variable whose only use is to be an error's message."""
    texts: list[tuple[str, ast.expr]] = []
    reads: list[ast.Name] = []
    in_message: set[ast.AST] = set()
    for node in ast.walk(function):
        match node:
            case ast.Name(_, ast.Load()):
                reads.append(node)
            case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value) if _is_text(value):
                texts.append((name, value))
            case ast.Raise(ast.Call() as call):
                in_message.update(*map(ast.walk, _message_arguments(call)))
            case ast.Call(callee) if names.resolve(callee) in _MESSAGE_CALLS:
                in_message.update(*map(ast.walk, _message_arguments(node)))
    for name, value in texts:
        uses = [read for read in reads if read.id == name]
        if uses and in_message.issuperset(uses):
            yield value, "message"


def _is_text(node: ast.expr) -> bool:
    match node:
        case ast.Constant(str()) | ast.JoinedStr():
            return True
        case ast.BinOp(left, ast.Add() | ast.Mod(), right):
            return _is_text(left) or _is_text(right)
        case ast.IfExp(_, left, right) | ast.BoolOp(_, [left, right]):
            return _is_text(left) or _is_text(right)
        case ast.Call(ast.Attribute(receiver, "format" | "join")):
            return _is_text(receiver)
        case ast.Call(ast.Name("_" | "gettext"), [text]):
            return _is_text(text)
    return False
