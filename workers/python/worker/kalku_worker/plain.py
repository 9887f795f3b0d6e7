"""Answers `plain`: the project's own test command, for a wekufe that kalku writes into the tree as text."""

import glob
import hashlib
import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from .protocol import Plain, PlainCommands
from .redirect import Redirect
from .workspace import WORKER_FOLDER, Workspace

_PLUGIN = "kalku_pytest"
# compileall would leave bytecode, which Python trusts if an edit keeps the file's size and second.
_COMPILE = "import sys\nfor path in sys.argv[1:]: compile(open(path, 'rb').read(), path, 'exec')"


def commands(workspace: Workspace, request: Plain) -> PlainCommands:
    folder, test = _own_command(workspace)
    search_path = _import_path(workspace)
    if workspace.launch["runner"] == "pytest":
        plugins = workspace.scratch / "plain"
        search_path.append(str(plugins))
        test += ["-x", "-q", "--tb=short", *_pytest_choice(workspace, request, plugins)]
    else:
        test += ["--failfast", *_unittest_choice(workspace, request)]
    variables = {
        "PYTHONPATH": os.pathsep.join(search_path),
        "PYTHONDONTWRITEBYTECODE": "1",
        **workspace.variables,
    }
    if sys.prefix != sys.base_prefix:
        variables["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    return {
        "type": "plain",
        "dir": folder,
        "env": [f"{name}={value}" for name, value in variables.items()],
        "build": [sys.executable, "-I", "-S", "-c", _COMPILE, *workspace.paths],
        "test": test,
    }


def what_was_tried(workspace: Workspace) -> str:
    """The last line of an error about tests that cannot be run."""
    folder, command = _own_command(workspace)
    return (
        f"kalku ran them as `{shlex.join(command)}`{'' if folder == '.' else f' in {folder}'}."
        " To change that, set interpreter, runner or test_args under [python] in .kalku.toml."
    )


def _own_command(workspace: Workspace) -> tuple[str, list[str]]:
    """Its folder, from the tree's root, and its words."""
    project, runner, arguments = workspace.hello["project"], workspace.launch["runner"], workspace.launch["test_args"]
    if runner == "django":
        script = PurePosixPath(project, arguments[0])
        start = [script.name] if script.suffix == ".py" else ["-m", script.name]
        return str(script.parent), [sys.executable, *start, "test", "--noinput", *arguments[1:]]
    return project, [sys.executable, "-m", runner, *(["discover"] if runner == "unittest" else []), *arguments]


def _import_path(workspace: Workspace) -> list[str]:
    """The user's own PYTHONPATH, and the folders of the tree that must win over an installed copy of the project."""
    redirect = Redirect(str(workspace.tree), workspace.other_copies)
    given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    own = [(os.path.isabs(entry) and redirect.moved(entry)) or entry for entry in given]
    editable = [redirect.moved(entry) for entry in [*sys.path, *_roots_of_import_hooks()] if entry != WORKER_FOLDER]
    return list(dict.fromkeys(filter(None, [*own, *workspace.import_roots, *editable])))


def _roots_of_import_hooks() -> Iterator[str]:
    """For some editable installs, setuptools maps each package to its folder rather than extend sys.path."""
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            for package, folder in getattr(module, "MAPPING", {}).items():
                if folder.endswith(tail := os.sep + package.replace(".", os.sep)):
                    yield folder.removesuffix(tail)


def _pytest_choice(workspace: Workspace, request: Plain, folder: Path) -> list[str]:
    offered = request.get("offered")
    choice = json.dumps(
        {
            "only": request.get("only") or [],
            "skip": request.get("skip") or [],
            "file": offered and str(workspace.tree / offered["file"]),
        }
    )
    folder.mkdir(exist_ok=True)
    shutil.copyfile(Path(__file__).with_name(f"{_PLUGIN}.py"), folder / f"{_PLUGIN}.py")
    # kalku may still use the commands of an earlier request.
    file = folder / f"{hashlib.sha256(choice.encode()).hexdigest()}.json"
    file.write_text(choice)
    return ["-p", _PLUGIN, f"--kalku-choice={file}"]


def _unittest_choice(workspace: Workspace, request: Plain) -> list[str]:
    if offered := request.get("offered"):
        return ["--pattern", PurePosixPath(offered["file"]).name]
    if not request.get("only") and not request.get("skip"):
        return []
    collected: list[str] = workspace.shared("test_ids") or []
    chosen = set(request.get("only") or collected).difference(request.get("skip") or ())
    return [f"-k{pattern}" for pattern in name_patterns(chosen, collected)]


def name_patterns(chosen: set[str], collected: list[str]) -> list[str]:
    """Patterns for -k, which cannot exclude. One that has no star would match any part of a name."""
    partial = {name.rpartition(".")[0] for name in collected if name not in chosen}
    patterns = set()
    for name in chosen:
        owner = name.rpartition(".")[0]
        patterns.add(f"*{glob.escape(name)}" if owner in partial or not collected else f"{glob.escape(owner)}.*")
    return sorted(patterns) or ["no test*"]
