"""A wekufe as text and as code."""

import ast
import contextlib
import glob
import marshal
import os
import stat
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from . import units
from .source import Edit, apply_edits
from .wire import Message


@dataclass(frozen=True)
class Unit:
    """A function that no other encloses, and what it takes to compile it without the rest of its file."""

    first_line: int
    last_line: int
    encoding: str
    flags: int
    # The classes around it, which decide its private names and its super().
    headers: list[str]
    # Where the site is not in its body but a default: the place among its defaults, or the keyword.
    default: int | str | None = None


class Patch:
    def __init__(self, path: Path, original: bytes, site: Message, entries: units.Keys) -> None:
        self.path = path
        self._entries = entries
        self.unit = Unit(**site["data"]) if site.get("data") else None
        self._original = original
        edits = site.get("edits") or [{**site, "text": site.get("replacement", "")}]
        self._edits = [Edit(edit.get("start", 0), edit["end"], edit.get("text", "")) for edit in edits]
        self._spell = site["spell"]

    @cached_property
    def content(self) -> bytes:
        return apply_edits(self._original, self._edits)

    @cached_property
    def aligned(self) -> bytes:
        """The same program with every other line where it was, as the functions already loaded expect."""
        return self._aligned_with(self._edits[-1].text)

    @cached_property
    def module_code(self) -> bytes:
        """Raises SyntaxError."""
        return units.compiled(self.content, str(self.path), self._entries)

    @cached_property
    def unit_code(self) -> bytes | None:
        if not (unit := self.unit):
            return None
        start, end, _ = self._edits[-1]
        # A method that names super has a cell for its class, and code put in its place must have one too.
        drops_super = self._spell == "call" and b"super(" in self._original[start:end]
        content = self._aligned_with("False and super") if drops_super else self.aligned
        lines = content.splitlines(keepends=True)[unit.first_line - 1 : unit.last_line]
        above = "\n" * (unit.first_line - 1 - len(unit.headers)) + "".join(f"{line}\n" for line in unit.headers)
        text = above + b"".join(lines).decode(unit.encoding).removeprefix("\ufeff")
        try:
            return marshal.dumps(compile(text, self.path, "exec", unit.flags, dont_inherit=True))
        except SyntaxError:
            return None

    @property
    def default(self) -> tuple[int | str, object] | None:
        """The default that changes, and its new value."""
        if not self.unit or self.unit.default is None:
            return None
        return self.unit.default, ast.literal_eval(self._edits[0].text)

    def write(self, content: bytes) -> None:
        """Late imports, child processes and readers of the source find the wekufe on disk. kalku undoes this."""
        if not os.access(self.path, os.W_OK):
            self.path.chmod(self.path.stat().st_mode | stat.S_IWUSR)
        self.path.write_bytes(content)
        # Python trusts bytecode whose source has the same size and the same second.
        with contextlib.suppress(FileNotFoundError):
            for stale in (self.path.parent / "__pycache__").glob(f"{glob.escape(self.path.stem)}.*.pyc"):
                stale.unlink()

    def _aligned_with(self, text: str) -> bytes:
        lost = len(self._original.splitlines()) - len(self.content.splitlines())
        filler = "\n" if self._spell == "arm" else " \\\n"
        *others, last = self._edits
        return apply_edits(self._original, [*others, last._replace(text=text + lost * filler)])
