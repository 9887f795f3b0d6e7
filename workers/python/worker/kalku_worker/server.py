"""Answers kalku's requests. This process runs none of the project's code."""

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath

from . import environment, inert, units
from .baseline import Baseline
from .caster import Caster
from .sites import FileSites
from .source import Source
from .wire import Message, UserError, Wire
from .workspace import Workspace
from .zygotes import Zygotes

_VERSION = 1
_POLL_SECONDS = 0.005
# The walk of a syntax tree recurses, and a long chain of + is a deep tree.
_DEEPEST_WALK = 20_000


def main(launch_json: str) -> None:
    wire = Wire()
    launch = json.loads(launch_json)
    # Set by a worker that has handed over to another interpreter.
    hello, request = launch.pop("resume", (None, None))
    if not hello:
        hello = wire.receive()
        if hello["type"] != "hello":
            return
        wire.send("ready", version=_VERSION, language="python", capabilities=["reset", "reload", "update"])
    Server(Workspace(hello, launch), wire).serve(request)
    os._exit(0)


class Server:
    def __init__(self, workspace: Workspace, wire: Wire) -> None:
        self._workspace = workspace
        self._wire = wire
        self._zygotes = Zygotes(workspace, wire)
        self._found: dict[str, FileSites] = {}
        self._build: Message = {}
        self._toolchain = ""
        self._baseline: Baseline | None = None
        self._caster: Caster | None = None

    def serve(self, first: Message | None) -> None:
        request = first or self._next_request()
        while request["type"] != "shutdown":
            try:
                self._answer(request)
            except UserError as error:
                self._wire.send("error", message=str(error))
            except (EOFError, OSError) as error:
                self._zygotes.drop()
                self._wire.send("error", message=f"the Python worker lost a process or a file: {error!r}")
            request = self._next_request()
        self._zygotes.drop()

    def _next_request(self) -> Message:
        while self._build and self._zygotes.fork_points is None and not self._wire.wait(seconds=_POLL_SECONDS):
            self._zygotes.warm_up()
        return self._wire.receive()

    def _answer(self, request: Message) -> None:
        match request["type"]:
            case "prepare":
                self._toolchain = self._prepare(request)
                self._wire.send("prepared", toolchain=self._toolchain, **environment.surroundings(self._workspace))
            case "update":
                self._start_over()
                self._wire.send("prepared", toolchain=self._toolchain, **environment.surroundings(self._workspace))
            case "sites":
                with _compiling():
                    self._wire.send("sites", **self._find_sites(request.get("files") or [], request["spells"]))
            case "build":
                self._build = {"sites": request.get("sites") or [], "units": request.get("units") or []}
                self._wire.send("built")
            case "baseline":
                self._run_baseline()
            case "cast":
                self._caster = self._caster or Caster(self._workspace, self._zygotes, self._wire, self._build)
                self._wire.send("cast", **self._caster.cast(request))
            case "reset":
                self._zygotes.drop()
                self._wire.send("reset")
            case "reload":
                os.chdir(self._workspace.tree)
                self._wire.send("reload")
            case "abort":
                pass
            case unknown:
                raise UserError(f"the Python worker does not know the request {unknown!r}")

    def _prepare(self, request: Message) -> str:
        workspace = self._workspace
        if not workspace.shared("interpreter"):
            workspace.share("interpreter", [str(workspace.tree), environment.choose(workspace, self._wire)])
        lead_tree, chosen = workspace.shared("interpreter")
        interpreter = environment.Interpreter(*chosen)
        if interpreter.path != sys.executable and not workspace.launch.get("handed_over"):
            launch = {**workspace.launch, "handed_over": True, "resume": [workspace.hello, request]}
            self._wire.give_back()
            os.execv(interpreter.path, [interpreter.path, "-B", *sys.argv[:2], json.dumps(launch)])
        toolchain = environment.describe(interpreter, workspace.launch["runner"])
        workspace.other_copies.append(lead_tree)
        workspace.set_scope([file for file in request.get("files") or [] if not inert.is_test(self._in_project(file))])
        # It imports the test framework while kalku goes on.
        self._zygotes.root()
        return toolchain

    def _start_over(self) -> None:
        """Only the zygote that has imported none of the project outlasts an edit."""
        self._zygotes.drop(keep_root=True)
        self._zygotes.fork_points = None
        self._found, self._build, self._baseline, self._caster = {}, {}, None, None
        if self._workspace.hello["lead"]:
            self._workspace.withdraw("fork_points")

    def _find_sites(self, files: list[str], spells: list[str]) -> Message:
        sites: list[Message] = []
        skipped: list[Message] = []
        bodies: list[Message] = []
        for file in files:
            path = self._workspace.tree / file
            if inert.is_test(self._in_project(file)) or path.resolve() != path:
                continue
            if reason := inert.reason_to_skip(self._in_project(file), path.read_bytes()):
                skipped.append({"file": file, "reason": reason})
                continue
            found = self._sites_of(file)
            sites += [site for site in found.sites.values() if site["spell"] in spells]
            skipped += found.skipped
            bodies += units.describe(file, found.source)
        return {"sites": sites, "skipped": skipped, "units": bodies}

    def _sites_of(self, file: str) -> FileSites:
        if file not in self._found:
            try:
                source = Source((self._workspace.tree / file).read_bytes())
            except (SyntaxError, ValueError) as error:
                cause = f":{error.lineno or 1}: {error.msg}" if isinstance(error, SyntaxError) else f": {error}"
                raise UserError(
                    f"{file}{cause}. Python {sys.version.split()[0]} cannot parse this file: mend it,"
                    " use a newer interpreter, or list it under exclude in .kalku.toml."
                ) from error
            self._found[file] = FileSites(file, source)
        return self._found[file]

    def _run_baseline(self) -> None:
        if not self._baseline:
            with _compiling():
                files = {part["file"] for part in self._build["sites"] + self._build["units"]}
                found = {file: self._sites_of(file) for file in files}
                self._baseline = Baseline(self._workspace, self._build, found)
            self._found.clear()
        self._baseline.run(self._zygotes, self._wire)

    def _in_project(self, file: str) -> PurePosixPath:
        return PurePosixPath(file).relative_to(self._workspace.hello["project"])


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    """Settings for work on syntax trees, which a zygote must not inherit."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(_DEEPEST_WALK)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        sys.setrecursionlimit(usual)
