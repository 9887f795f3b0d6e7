"""Answers kalku's requests. This process runs none of the project's code."""

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Iterator

from . import dependencies, environment, forms, plain, protocol, units
from .baseline import Baseline, check_collection
from .baseline_index import BaselineIndex
from .caster import Caster
from .site_finder import SiteFinder
from .wire import UserError, Wire
from .witness import Search
from .workspace import Workspace
from .zygotes import Zygotes

_POLL_SECONDS = 0.005
# The walk of a syntax tree recurses, and a long chain of + is a deep tree.
_MAX_WALK_DEPTH = 20_000
_CAPABILITIES = ["reset", "reload", "update", "adopt", "plain", "skip", "witness", "together", "shutdown"]


def main(launch_json: str) -> None:
    wire = Wire()
    launch: protocol.Launch = json.loads(launch_json)
    if "resume" in launch:
        hello, prepare = launch["resume"]
        Server(Workspace(hello, launch), wire).serve(prepare)
    elif (request := wire.receive())["type"] == "hello":
        wire.send(
            {
                "type": "ready",
                "version": protocol.VERSION,
                "language": "python",
                "capabilities": _CAPABILITIES,
                "spells": forms.SPELLS,
            }
        )
        Server(Workspace(request, launch), wire).serve(wire.receive())
    os._exit(0)


class Server:
    def __init__(self, workspace: Workspace, wire: Wire) -> None:
        self._workspace = workspace
        self._wire = wire
        self._zygotes = Zygotes(workspace, wire)
        self._toolchain = ""
        self._start_run()

    def serve(self, request: protocol.Request) -> None:
        while request["type"] != "shutdown":
            try:
                self._answer(request)
            except UserError as error:
                self._wire.send({"type": "error", "message": str(error)})
            except (EOFError, OSError) as error:
                self._zygotes.drop()
                self._wire.send({"type": "error", "message": f"the Python worker lost a process or a file: {error!r}"})
            request = self._next_request()
        self._zygotes.drop()
        self._zygotes.databases.destroy()

    def _start_run(self) -> None:
        self._finder = SiteFinder(self._workspace)
        self._sites: list[protocol.Site] = []
        self._units: list[protocol.Unit] = []
        self._baseline: Baseline | None = None
        self._incoming = BaselineIndex()
        self._caster: Caster | None = None

    def _next_request(self) -> protocol.Request:
        """While it waits, a worker starts to collect the tests as soon as the lead's baseline allows it."""
        while self._sites and self._zygotes.fork_points is None and not self._wire.wait(seconds=_POLL_SECONDS):
            self._zygotes.warm_up()
        return self._wire.receive()

    def _answer(self, request: protocol.Request) -> None:
        send = self._wire.send
        if request["type"] == "prepare":
            self._prepare(request)
            send(dependencies.describe(self._workspace, self._toolchain))
        elif request["type"] == "update":
            self._update(request)
            send(dependencies.describe(self._workspace, self._toolchain))
        elif request["type"] == "sites":
            with _compiling():
                send(self._finder.find(request["files"] or [], request["spells"]))
        elif request["type"] == "build":
            self._sites, self._units = request["sites"] or [], request.get("units", [])
            if request.get("collect"):
                check_collection(self._workspace, self._zygotes)
            send({"type": "built"})
        elif request["type"] == "baseline":
            self._run_baseline(request.get("skip") or [])
        elif request["type"] == "plain":
            send(plain.commands(self._workspace, request))
        elif request["type"] == "suite" or request["type"] == "test":
            self._incoming.add(request)
        elif request["type"] == "adopt":
            self._adopt()
            send({"type": "adopt"})
        elif request["type"] == "cast":
            send(self._ready_caster().cast(request))
        elif request["type"] == "witness":
            send(Search(self._workspace, self._ready_caster(), request).reply())
        elif request["type"] == "reset":
            self._zygotes.drop()
            send({"type": "reset"})
        elif request["type"] == "reload":
            os.chdir(self._workspace.tree)
            send({"type": "reload"})
        elif request["type"] != "abort":
            raise UserError(f"the Python worker does not know the request {request['type']!r}")

    def _prepare(self, request: protocol.Prepare) -> None:
        workspace = self._workspace
        if not workspace.shared("interpreter"):
            workspace.share("interpreter", [str(workspace.tree), environment.choose(workspace, self._wire)])
        lead_tree, chosen = workspace.shared("interpreter")
        interpreter = environment.Interpreter(*chosen)
        if interpreter.path != sys.executable and "resume" not in workspace.launch:
            launch = {**workspace.launch, "resume": [workspace.hello, request]}
            self._wire.restore_streams()
            os.execv(interpreter.path, [interpreter.path, "-B", *sys.argv[:2], json.dumps(launch)])
        self._toolchain = environment.check(interpreter, workspace.launch)
        environment.redirect_output_folders(workspace)
        workspace.other_copies.append(lead_tree)
        workspace.dependency_paths = dependencies.paths(workspace)
        workspace.set_scope(self._finder.without_tests(request["files"] or []))
        # The root zygote imports the test framework while kalku goes on.
        self._zygotes.root()

    def _update(self, request: protocol.Prepare) -> None:
        """Only the root zygote, which has imported none of the project, outlasts an edit."""
        self._zygotes.drop(keep_root=True)
        self._zygotes.fork_points = None
        self._start_run()
        if self._workspace.hello["lead"]:
            self._workspace.withdraw("fork_points")
        if set(self._finder.without_tests(request["files"] or [])) != set(self._workspace.files):
            raise UserError("the edit turned a test into source, or source into a test")

    def _run_baseline(self, skip: list[str]) -> None:
        if not self._baseline:
            with _compiling():
                files = {site["file"] for site in self._sites} | {unit["file"] for unit in self._units}
                self._baseline = Baseline(self._workspace, self._sites, self._units, self._finder.take(files))
        self._baseline.run(self._zygotes, self._wire, skip)

    def _ready_caster(self) -> Caster:
        if not self._caster:
            raise UserError("the Python worker was asked to cast before it got the baseline")
        return self._caster

    def _adopt(self) -> None:
        keys = units.keys_by_file(self._units, len(self._sites) + 1)
        self._caster = Caster(self._workspace, self._zygotes, self._wire, self._incoming, keys)
        self._incoming = BaselineIndex()


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    """Settings for work on syntax trees, which a zygote must not inherit."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(_MAX_WALK_DEPTH)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        sys.setrecursionlimit(usual)
