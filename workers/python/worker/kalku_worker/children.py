"""Makes the Python processes that tests start import from the tree, and record their coverage."""

import functools
import marshal
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from .workspace import Workspace

_LAUNCHERS = "launchers"


def set_up(workspace: Workspace) -> None:
    folder = workspace.children
    package = Path(__file__).parent
    os.makedirs(folder, exist_ok=True)
    shutil.copyfile(package / "sitecustomize.py", Path(folder, "sitecustomize.py"))
    settings = {
        "worker": str(package.parent),
        "bytecode": workspace.bytecode,
        "tree": str(workspace.tree),
        "others": workspace.other_copies,
        "roots": workspace.import_roots,
        "files": workspace.paths,
    }
    Path(folder, "settings").write_bytes(marshal.dumps(settings))

    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.environ["PYTHONPATH"] = _prepended(folder, os.environ.get("PYTHONPATH"))
    if sys.prefix != sys.base_prefix:
        # As if the environment were active, so that tests find its python and its scripts.
        os.environ["PATH"] = _prepended(os.path.dirname(sys.executable), os.environ.get("PATH"))
    _write_launchers(folder)
    _extend_replaced_environments(folder)


def _write_launchers(folder: str) -> None:
    """A script may replace PYTHONPATH before it starts Python. These stand-ins on its PATH put kalku's folder back."""
    launchers = Path(folder, _LAUNCHERS)
    launchers.mkdir(exist_ok=True)
    for name in ("python", "python3", f"python3.{sys.version_info.minor}"):
        if program := shutil.which(name):
            restore = f'export PYTHONPATH={shlex.quote(folder)}"${{PYTHONPATH:+:$PYTHONPATH}}"'
            (launchers / name).write_text(f'#!/bin/sh\n{restore}\nexec {shlex.quote(program)} "$@"\n')
            (launchers / name).chmod(0o755)


def _extend_replaced_environments(folder: str) -> None:
    """A test may give a child process an environment of its own, which lacks kalku's PYTHONPATH."""
    start = subprocess.Popen.__init__
    scripts = os.path.dirname(sys.executable)
    usual_path = os.environ.get("PATH")

    @functools.wraps(start)
    def start_with_path(self: "subprocess.Popen[Any]", args: Any, *others: Any, **options: Any) -> None:
        environment = os.environ if options.get("env") is None else options["env"]
        program = str(args[0] if isinstance(args, list | tuple) and args else args)
        if folder not in str(environment.get("PYTHONPATH")) and ("python" in program or scripts in program):
            options["env"] = {**environment, "PYTHONPATH": _prepended(folder, environment.get("PYTHONPATH"))}
        # A PATH that the test chose may lead to another Python than the launchers do.
        if usual_path and environment.get("PATH") == usual_path and (options.get("shell") or _is_shell(program)):
            path = _prepended(os.path.join(folder, _LAUNCHERS), usual_path)
            options["env"] = {**(options.get("env") or environment), "PATH": path}
        start(self, args, *others, **options)

    subprocess.Popen.__init__ = start_with_path  # type: ignore[method-assign]


def _is_shell(program: str) -> bool:
    """Whether a program may run shell commands: a shell, make, env, or a file that is named by its path."""
    name = os.path.basename(program)
    return name in ("sh", "bash", "dash", "zsh", "make", "env") or (name != program and not name.startswith("python"))


def _prepended(folder: str, search_path: str | None) -> str:
    return f"{folder}{os.pathsep}{search_path}" if search_path else folder
