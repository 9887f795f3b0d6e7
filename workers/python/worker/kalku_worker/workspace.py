"""The folders and settings of one worker."""

import json
import os
import site
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from .file_kinds import is_named_like_test
from .protocol import Hello, Launch

WORKER_FOLDER = os.path.dirname(os.path.dirname(__file__))
STANDARD_LIBRARY = os.path.dirname(os.__file__)


class Workspace:
    def __init__(self, hello: Hello, launch: Launch) -> None:
        self.hello = hello
        self.launch = launch
        self.tree = Path(hello["tree"]).resolve()
        self.project = self.tree / hello["project"]
        self.scratch = Path(hello["scratch"])
        self.bytecode = launch["bytecode"]
        self.children = str(self.scratch / "children")
        self.log = self.scratch / "tests.log"
        # Looked up now, since Python tries the folder with a file, and kalku may empty it at any later moment.
        self.temporary = os.path.realpath(tempfile.gettempdir())
        # What tests write here, kalku removes after each cast.
        self.own_folders = (f"{self.tree}{os.sep}", f"{self.temporary}{os.sep}")
        # The user's checkout and the lead's tree, at which an editable install may point.
        self.other_copies = [os.path.realpath(hello["origin"])]
        self.dependency_paths: list[str] = []
        # What tests get besides the variables that kalku gave the worker.
        self.variables: dict[str, str] = {}
        # The source files in scope: from the tree's root, and as real paths.
        self.files: list[str] = []
        self.paths: list[str] = []
        self.import_roots: list[str] = []

    def set_scope(self, files: list[str]) -> None:
        paths = [self.tree / file for file in files]
        self.files = files
        self.paths = [str(path) for path in paths]
        roots = self._roots_of(self.project)
        for folder in dict.fromkeys(path.parent for path in paths):
            roots += self._roots_above(folder)
        self.import_roots = [str(root) for root in dict.fromkeys(roots)]

    def is_own(self, path: str) -> bool:
        """Whether a loaded file is one of the repository's."""
        return path.startswith(self.own_folders[0]) and "site-packages" not in path

    def is_test(self, path: str) -> bool:
        """Whether a loaded file holds tests or their support, by its name."""
        if not self.is_own(path) or path in self.paths:
            return False
        file = PurePosixPath(os.path.relpath(path, self.project))
        return is_named_like_test(file) or any(map(file.match, self.launch["tests"]["files"]))

    def known_folders(self) -> tuple[str, ...]:
        """The folders whose modules cannot change without the verdict cache noticing."""
        folders = [*self.dependency_paths, STANDARD_LIBRARY, WORKER_FOLDER, self.children]
        return (*self.own_folders, *(os.path.realpath(folder) + os.sep for folder in folders))

    def share(self, name: str, value: object) -> None:
        """Leave a value for the other workers."""
        draft = Path(self.hello["shared"], f"{name}.draft")
        draft.write_text(json.dumps(value))
        draft.replace(draft.with_suffix(".json"))

    def withdraw(self, name: str) -> None:
        Path(self.hello["shared"], f"{name}.json").unlink(missing_ok=True)

    def shared(self, name: str) -> Any:
        """A value that the lead left, or None."""
        try:
            return json.loads(Path(self.hello["shared"], f"{name}.json").read_bytes())
        except FileNotFoundError:
            return None

    def _roots_above(self, folder: Path) -> list[Path]:
        """The folders to import from, if the package here is to win over an installed copy of it."""
        roots: list[Path] = []
        while folder != self.project and folder != self.tree:
            if (folder / "pyproject.toml").exists() or (folder / "setup.py").exists():
                return roots + self._roots_of(folder)
            is_top_package = (folder / "__init__.py").exists() and not (folder.parent / "__init__.py").exists()
            if is_top_package and any(Path(place, folder.name).is_dir() for place in site.getsitepackages()):
                roots.append(folder.parent)
            folder = folder.parent
        return roots

    @staticmethod
    def _roots_of(project: Path) -> list[Path]:
        source = project / "src"
        return [source, project] if source.is_dir() and not (source / "__init__.py").exists() else [project]
