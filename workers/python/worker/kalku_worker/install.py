"""Makes an environment with the project's dependencies, on a machine that may be written to."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from .wire import UserError
from .workspace import Workspace


def install(workspace: Workspace) -> str:
    """Follows the plan of install.go, and returns the new interpreter."""
    plan, project = workspace.launch["install"], workspace.tree / workspace.launch["environment_dir"]
    manifests = [(workspace.tree / file).read_bytes() for file in workspace.hello.get("manifests", [])]
    # No two runs have the same tree at the same time, so none installs into another's environment.
    name = hashlib.sha256(repr((sys.version, workspace.project, plan, manifests)).encode()).hexdigest()[:16]
    folder = Path(workspace.hello["cache"], f"venv-{name}")
    python = str(folder / "bin" / "python")
    # What building the project wrote into the tree, such as a _version.py.
    built = folder / "built"
    if os.environ.get("PIP_NO_INDEX") and built.is_dir():
        # Building again would need the network, for the build backend.
        shutil.copytree(built, project, dirs_exist_ok=True)
        return python

    before = _files(project)
    # `built` is made last, so an environment without it was left half-made.
    reusable = built.is_dir() and _pip_works(folder)
    shutil.rmtree(built, ignore_errors=True)
    if not reusable:
        _run([sys.executable, "-m", "venv", "--clear", str(folder)], workspace.scratch)
    pip = [str(folder / "bin" / "pip"), "install", "--quiet", "--no-input", "--disable-pip-version-check"]
    for requirements in plan["files"] or []:
        _run([*pip, "--requirement", requirements], project)
    if plan["requirements"]:
        pins = workspace.scratch / "pins.txt"
        pins.write_text("\n".join(plan["pins"] or []))
        _run([*pip, "--constraint", str(pins), *plan["requirements"]], project)
    built.mkdir()
    for file in _files(project) - before:
        (built / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(project / file, built / file)
    return python


def _pip_works(folder: Path) -> bool:
    try:
        _run([str(folder / "bin" / "pip"), "--version"], folder)
    except (OSError, UserError):
        return False
    return True


def _files(folder: Path) -> set[Path]:
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False
    )
    if done.returncode:
        raise UserError(
            f"installing the project's dependencies failed: {shlex.join(command)}\n{done.stdout[-3000:].strip()}\n"
            "Mend the dependency, or give the command that installs them as setup."
        )
