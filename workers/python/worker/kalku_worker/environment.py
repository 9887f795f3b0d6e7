"""Settles which interpreter runs the tests, installing the project's dependencies if asked to."""

import hashlib
import importlib.util
import platform
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from .wire import UserError, Wire
from .workspace import Workspace


class Interpreter(NamedTuple):
    path: str
    # Why this one.
    source: str


def choose(workspace: Workspace, wire: Wire) -> Interpreter:
    """Only the lead chooses. The Go side has already looked in the user's checkout."""
    hello, launch = workspace.hello, workspace.launch
    if not launch["configured"]:
        if hello.get("setup_ran"):
            for folder in (workspace.project, workspace.tree):
                for name in (".venv", "venv"):
                    if (python := folder / name / "bin" / "python").exists():
                        return Interpreter(str(python), f"the {name} that setup made")
        elif hello.get("install"):
            return Interpreter(_install(workspace, wire), "a new environment with the project's dependencies")
    return Interpreter(sys.executable, launch["source"])


def describe(interpreter: Interpreter, runner: str) -> str:
    if runner == "pytest" and not importlib.util.find_spec("pytest"):
        raise UserError(
            f"this project's tests need pytest, which {interpreter.path} ({interpreter.source}) does not have."
            f" Install it with `{interpreter.path} -m pip install pytest`, or choose another environment:"
            " activate it, or set interpreter under [python] in .kalku.toml."
        )
    return f"Python {platform.python_version()} with {runner} ({interpreter.path}, {interpreter.source})"


def _install(workspace: Workspace, wire: Wire) -> str:
    plan = workspace.launch["install"]
    # No two runs have the same tree at the same time, so none installs into another's environment.
    name = hashlib.sha256(repr((sys.version, workspace.project, plan)).encode()).hexdigest()[:16]
    folder = Path(workspace.hello["cache"], f"venv-{name}")
    python = str(folder / "bin" / "python")
    wire.send("progress", message="installing the project's Python dependencies")
    if not (folder / "bin" / "pip").exists():
        _run([sys.executable, "-m", "venv", "--clear", str(folder)], workspace.project)
    install = [python, "-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check"]
    for file in plan["files"] or []:
        _run([*install, "--requirement", file], workspace.project)
    if plan["requirements"]:
        pins = workspace.scratch / "pins.txt"
        pins.write_text("\n".join(plan["pins"] or []))
        _run([*install, "--constraint", str(pins), *plan["requirements"]], workspace.project)
    return python


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(
        command,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise UserError(
            f"installing the project's dependencies failed: {shlex.join(command)}\n{done.stdout[-3000:].strip()}\n"
            "Mend the dependency, or give the command that installs them as setup."
        )
