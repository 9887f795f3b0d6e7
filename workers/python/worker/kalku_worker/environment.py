"""Chooses the interpreter that runs the tests, and checks and adjusts their environment."""

import importlib.util
import os
import platform
import sys
from typing import NamedTuple

from .install import install
from .protocol import Launch
from .wire import UserError, Wire
from .workspace import Workspace

# Each names a file or folder into which a tool that tests commonly use writes its results or compiled code.
_OUTPUT_VARIABLES = (
    *("PYTHONPYCACHEPREFIX", "COVERAGE_FILE", "HYPOTHESIS_STORAGE_DIRECTORY", "MYPY_CACHE_DIR", "RUFF_CACHE_DIR"),
    *("NUMBA_CACHE_DIR", "CYTHON_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "TOX_WORK_DIR"),
)


class Interpreter(NamedTuple):
    path: str
    # Where it was found, in words.
    source: str


def choose(workspace: Workspace, wire: Wire) -> Interpreter:
    """Only the lead chooses. The Go side has already looked in the user's checkout."""
    hello, launch = workspace.hello, workspace.launch
    if not launch["configured"]:
        if hello["setup_ran"]:
            for folder in (workspace.tree / launch["environment_dir"], workspace.tree):
                for name in (".venv", "venv"):
                    if (python := folder / name / "bin" / "python").exists():
                        return Interpreter(str(python), f"the {name} that setup made")
        elif hello["install"]:
            wire.send({"type": "progress", "message": "installing the project's Python dependencies"})
            return Interpreter(install(workspace), "a new environment with the project's dependencies")
    return Interpreter(sys.executable, launch["source"])


def check(interpreter: Interpreter, launch: Launch) -> str:
    """Raises UserError if the tests must not run here. Otherwise describes the toolchain."""
    runner = launch["runner"]
    if launch["django_refusal"] and not (runner == "pytest" and importlib.util.find_spec("pytest_django")):
        raise UserError(launch["django_refusal"])
    if runner == "pytest" and not importlib.util.find_spec("pytest"):
        installer = (
            launch["installer"] if interpreter.source == launch["source"] else f"{interpreter.path} -m pip install"
        )
        raise UserError(
            f"this project's tests need pytest, which {interpreter.path} ({interpreter.source}) does not have."
            f" Install it with `{installer} pytest`, or choose another environment:"
            " activate it, or set interpreter under [python] in .kalku.toml."
        )
    return f"Python {platform.python_version()} with {runner} ({interpreter.path}, {interpreter.source})"


def redirect_output_folders(workspace: Workspace) -> None:
    """Keep what tests build and record out of the user's own folders."""
    variables = workspace.variables
    if "PYTHONHASHSEED" in os.environ:  # python.go may have set it for this process alone
        variables["PYTHONHASHSEED"] = os.environ["PYTHONHASHSEED"]
    for name in _OUTPUT_VARIABLES:
        if os.path.isabs(os.environ.get(name, "")):
            variables[name] = os.path.join(workspace.temporary, name.lower())
    if os.path.isabs(os.environ.get("UV_PROJECT_ENVIRONMENT", "")):
        # `uv run` in a test would install kalku's copy of the project into the user's environment.
        variables["UV_NO_SYNC"] = "1"
    os.environ.update(variables)
    if sys.pycache_prefix:
        sys.pycache_prefix = os.environ.get("PYTHONPYCACHEPREFIX")
