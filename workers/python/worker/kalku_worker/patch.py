"""A wekufe as text and as code."""

import ast
import contextlib
import glob
import marshal
import os
import stat
from functools import cached_property
from pathlib import Path

from . import entries, loop_guard, units
from .protocol import Site
from .source import Edit, apply_edits


class Patch:
    def __init__(self, path: Path, original: bytes, site: Site, unit_keys: units.Keys) -> None:
        self.path = path
        self.function = site.get("data")
        self._unit_keys = unit_keys
        self._original = original
        edits = site.get("edits") or [{"start": site["start"], "end": site["end"], "text": site["replacement"]}]
        self._edits = [Edit(**edit) for edit in edits]
        self._spell = site["spell"]

    @cached_property
    def content(self) -> bytes:
        return apply_edits(self._original, self._edits)

    @cached_property
    def aligned(self) -> bytes:
        """The patched file, padded so that later lines keep the numbers that loaded functions have for them."""
        return self._aligned_with(self._edits[-1].text)

    @cached_property
    def module_code(self) -> bytes:
        """The marshalled code of the whole patched file. Raises SyntaxError."""
        return entries.compile_for_casts(self.content, str(self.path), self._unit_keys)

    @cached_property
    def function_code(self) -> bytes | None:
        """The marshalled code of a module that has only the enclosing function, on its own lines."""
        if not (function := self.function):
            return None
        start, end, text = self._edits[-1]
        # A method that names super has a cell for its class, and code put in its place must have one too.
        drops_super = self._spell in ("call", "return") and b"super(" in self._original[start:end]
        value = text if self._spell == "return" else "None"
        content = self._aligned_with(f"{value} if True else super") if drops_super else self.aligned
        first_line, headers = function["first_line"], function["headers"]
        body = b"".join(content.splitlines(keepends=True)[first_line - 1 : function["last_line"]])
        above = "\n" * (first_line - 1 - len(headers)) + "".join(f"{line}\n" for line in headers)
        text = above + body.decode(function["encoding"]).removeprefix("\ufeff")
        try:
            source = loop_guard.add_probes(ast.parse(text)) if loop_guard.may_have_loops(body) else text
            return marshal.dumps(compile(source, self.path, "exec", function["future_flags"], dont_inherit=True))
        except SyntaxError:
            return None

    @property
    def default(self) -> tuple[int | str, object] | None:
        """The default that changes, and its new value."""
        if not self.function or self.function["default"] is None:
            return None
        return self.function["default"], ast.literal_eval(self._edits[0].text)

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
