"""Settles which interpreter runs the tests, and describes it."""

import importlib.util
import json
import os
import platform
import site
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from .install import install
from .wire import Message, UserError, Wire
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
            wire.send("progress", message="installing the project's Python dependencies")
            return Interpreter(install(workspace), "a new environment with the project's dependencies")
    return Interpreter(sys.executable, launch["source"])


def describe(interpreter: Interpreter, runner: str) -> str:
    if runner == "pytest" and not importlib.util.find_spec("pytest"):
        raise UserError(
            f"this project's tests need pytest, which {interpreter.path} ({interpreter.source}) does not have."
            f" Install it with `{interpreter.path} -m pip install pytest`, or choose another environment:"
            " activate it, or set interpreter under [python] in .kalku.toml."
        )
    return f"Python {platform.python_version()} with {runner} ({interpreter.path}, {interpreter.source})"


def surroundings(workspace: Workspace) -> Message:
    """What the cache must know of the interpreter and its packages; nothing if code comes from some other checkout."""
    copies = [Path(copy) for copy in [workspace.tree, *workspace.other_copies]]

    def is_project(place: str) -> bool:
        return any(map(Path(place).resolve().is_relative_to, copies))

    if not all(map(is_project, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))):
        return {}
    # A folder of packages has their versions in its names.
    outside = [os.path.realpath(sys.executable), *site.getsitepackages(), site.getusersitepackages()]
    versions = [sys.version]
    for folder in sys.path:
        for package in sorted(Path(folder).glob("*.*-info")):
            versions.append(package.name)
            # It marks what came from no registry, whose version says too little.
            if (source := package / "direct_url.json").exists():
                details = json.loads(source.read_bytes())
                editable = details.get("dir_info", {}).get("editable")
                if editable and not is_project(unquote(urlsplit(details["url"]).path)):
                    return {}
                outside.append(str(package / "RECORD"))
    return {"fingerprint": " ".join(versions), "outside": outside}
