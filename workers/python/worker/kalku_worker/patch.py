"""A wekufe as text and as code."""

import contextlib
import glob
import marshal
import os
import stat
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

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


class Patch:
    def __init__(self, path: Path, original: bytes, site: Message) -> None:
        self.path = path
        self.unit = Unit(**site["data"]) if site.get("data") else None
        self._original = original
        edits = site.get("edits") or [{**site, "text": site.get("replacement", "")}]
        self._edits = [Edit(edit.get("start", 0), edit["end"], edit.get("text", "")) for edit in edits]
        self._line_filler = "\n" if site["spell"] == "arm" else " \\\n"

    @cached_property
    def content(self) -> bytes:
        return apply_edits(self._original, self._edits)

    @cached_property
    def aligned(self) -> bytes:
        """The same program with every other line where it was, as the functions already loaded expect."""
        lost = len(self._original.splitlines()) - len(self.content.splitlines())
        *others, last = self._edits
        return apply_edits(self._original, [*others, last._replace(text=last.text + lost * self._line_filler)])

    @cached_property
    def module_code(self) -> bytes:
        """Raises SyntaxError."""
        return marshal.dumps(compile(self.content, self.path, "exec", dont_inherit=True))

    @cached_property
    def unit_code(self) -> bytes | None:
        if not (unit := self.unit):
            return None
        lines = self.aligned.splitlines(keepends=True)[unit.first_line - 1 : unit.last_line]
        above = "\n" * (unit.first_line - 1 - len(unit.headers)) + "".join(f"{line}\n" for line in unit.headers)
        text = above + b"".join(lines).decode(unit.encoding).removeprefix("\ufeff")
        try:
            return marshal.dumps(compile(text, self.path, "exec", unit.flags, dont_inherit=True))
        except SyntaxError:
            return None

    def write(self, content: bytes) -> None:
        """Late imports, child processes and readers of the source find the wekufe on disk. kalku undoes this."""
        if not os.access(self.path, os.W_OK):
            self.path.chmod(self.path.stat().st_mode | stat.S_IWUSR)
        self.path.write_bytes(content)
        # Python trusts bytecode whose source has the same size and the same second.
        with contextlib.suppress(FileNotFoundError):
            for stale in (self.path.parent / "__pycache__").glob(f"{glob.escape(self.path.stem)}.*.pyc"):
                stale.unlink()
