"""The messages of docs/protocol.md, as far as this worker uses them, and its command line."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from typing_extensions import NotRequired

    from .witness_calls import EvaluatePlan, Outcome, Recording, RecordPlan

VERSION = 1


class InstallPlan(TypedDict):
    files: list[str] | None
    requirements: list[str] | None
    pins: list[str] | None


class TestPatterns(TypedDict):
    files: list[str]
    functions: list[str]
    paths: list[str] | None


class Launch(TypedDict):
    """The JSON on the command line. The type of the same name in python.go describes its fields."""

    bytecode: str
    source: str
    configured: bool
    runner: Literal["pytest", "unittest", "django"]
    test_args: list[str]
    tests: TestPatterns
    django_refusal: str
    installer: str
    install: InstallPlan
    environment_dir: str
    # Added by a worker that restarts itself on another interpreter: the requests that it has already read.
    resume: NotRequired[tuple[Hello, Prepare]]


class EnclosingFunction(TypedDict):
    """A site's `data`: the outermost function around it, and what it takes to compile that function alone."""

    first_line: int
    last_line: int
    encoding: str
    future_flags: int
    # The `class` lines around it, which decide its private names and its super().
    headers: list[str]
    # For a site in a default value: its position among the defaults, or its keyword.
    default: int | str | None


class Edit(TypedDict):
    start: int
    end: int
    text: str


class Site(TypedDict):
    key: NotRequired[int]
    file: str
    start: int
    end: int
    replacement: str
    edits: NotRequired[list[Edit]]
    spell: str
    enclosing: str
    statement: tuple[int, int]
    declaration: NotRequired[tuple[int, int]]
    same_as: NotRequired[tuple[int, int]]
    noise: NotRequired[str]
    calls: NotRequired[tuple[str, ...]]
    data: NotRequired[EnclosingFunction | None]


class Skipped(TypedDict):
    file: str
    reason: str
    start: NotRequired[int]
    end: NotRequired[int]
    detail: NotRequired[str]
    fix: NotRequired[str]


class Unit(TypedDict):
    file: str
    name: str
    start: int
    end: int
    shape: NotRequired[str]


# Requests


class Hello(TypedDict):
    type: Literal["hello"]
    worker: int
    lead: bool
    tree: str
    scratch: str
    shared: str
    cache: str
    origin: str
    project: str
    manifests: NotRequired[list[str]]
    setup_ran: bool
    install: bool
    memory_limit_mb: int


class Prepare(TypedDict):
    type: Literal["prepare", "update"]
    files: list[str] | None


class FindSites(TypedDict):
    type: Literal["sites"]
    files: list[str] | None
    spells: list[str]


class Build(TypedDict):
    type: Literal["build"]
    sites: list[Site] | None
    units: NotRequired[list[Unit]]
    collect: NotRequired[bool]


class LoopLimit(TypedDict):
    steps: int
    ms: float


class Cast(TypedDict):
    type: Literal["cast"]
    site: Site
    tests: list[str]
    in_order: bool
    control: bool
    loop: NotRequired[LoopLimit]
    others: NotRequired[list[Site]]
    count: NotRequired[bool]
    # Only in the casts that the worker makes of its own, in search of a witness.
    observe: NotRequired[RecordPlan | EvaluatePlan]


class Sealed(TypedDict):
    filter: str | None


class FindWitness(TypedDict):
    type: Literal["witness"]
    site: Site
    tests: list[str] | None
    ms: float
    sealed: NotRequired[Sealed]


class RunBaseline(TypedDict):
    type: Literal["baseline"]
    skip: NotRequired[list[str]]


class OfferedTest(TypedDict):
    file: str
    name: str
    text: str


class Plain(TypedDict):
    type: Literal["plain"]
    only: NotRequired[list[str]]
    skip: NotRequired[list[str]]
    offered: NotRequired[OfferedTest]


class BareRequest(TypedDict):
    type: Literal["adopt", "abort", "reset", "reload", "shutdown"]


# The baseline, which the lead sends and every worker gets back


class Coverage(TypedDict, total=False):
    reached: list[int]
    inert: list[int]
    changed: list[int]
    entered: list[int]


class SuiteData(TypedDict):
    # Folders such as .benchmarks that collecting made, from the tree's root.
    tool_folders: list[str]
    # Memory that is mapped but unused, which the kernel's limit counts.
    reserved_bytes: int
    # The project's hooks for the end of the session ran, and passed.
    ends_cleanly: bool


class Suite(Coverage):
    type: Literal["suite"]
    id: str
    overhead_ms: float
    fixtures_ms: NotRequired[float]
    steps: NotRequired[int]
    data: SuiteData


class TestData(TypedDict):
    # What must be collected for the test to exist.
    file: str
    # It skipped itself in the baseline, after it had run a site.
    skips: bool
    # A key for the session fixtures that a zygote may set up ahead of it, or nothing.
    fixtures: NotRequired[str]


class Test(Coverage):
    type: Literal["test"]
    id: str
    suite: str
    status: Literal["passed", "failed", "skipped"]
    message: NotRequired[str]
    ms: float
    hermetic: NotRequired[bool]
    traced: NotRequired[bool]
    stateful: NotRequired[bool]
    sees: NotRequired[list[str]]
    leaves: NotRequired[list[str]]
    steps: NotRequired[int]
    sources: NotRequired[list[str]]
    data: TestData


# Replies


class Ready(TypedDict):
    type: Literal["ready"]
    version: int
    language: str
    capabilities: list[str]
    spells: list[str]


class Prepared(TypedDict):
    type: Literal["prepared"]
    toolchain: str
    fingerprint: NotRequired[str]
    outside: NotRequired[list[str]]
    outside_trees: NotRequired[list[str]]
    uncacheable: NotRequired[str]


class Sites(TypedDict):
    type: Literal["sites"]
    sites: list[Site]
    skipped: list[Skipped]
    units: list[Unit]


class BaselineEnd(TypedDict):
    type: Literal["baseline"]
    uncacheable: str
    traced: bool


class PlainCommands(TypedDict):
    type: Literal["plain"]
    dir: str
    env: list[str]
    build: list[str]
    test: list[str]


class Running(TypedDict):
    type: Literal["running"]
    grown: bool


class CastResult(TypedDict, total=False):
    type: Literal["cast"]
    status: Literal["passed", "failed", "looped", "aborted", "crashed", "compile_error"]
    test: str
    ran: list[str]
    skipped: list[str]
    message: str
    teardown: bool
    at_start: bool
    loaded: bool
    settled: bool
    left: list[str]
    slow_path: bool
    out_of_memory: bool
    entered: list[int] | None
    runs: list[int]
    # The rest is for the worker alone. This says whether a fork of a zygote with fixtures used anything outside.
    touched: bool
    recording: Recording
    outcomes: list[Outcome | None]
    imports: dict[str, str]
    seconds: float


Witness = TypedDict("Witness", {"call": str, "original": str, "changed": str, "from": str, "test": str})


class Witnessed(TypedDict):
    type: Literal["witness"]
    searched: bool
    found: NotRequired[Witness]
    offered: NotRequired[OfferedTest]


class Note(TypedDict):
    type: Literal["progress", "error"]
    message: str


class BareReply(TypedDict):
    type: Literal["built", "adopt", "compiling", "reset", "reload"]


Request = Hello | Prepare | FindSites | Build | RunBaseline | Suite | Test | Cast | Plain | FindWitness | BareRequest
Reply = (
    Ready
    | Prepared
    | Sites
    | Suite
    | Test
    | BaselineEnd
    | PlainCommands
    | Witnessed
    | Running
    | CastResult
    | Note
    | BareReply
)
