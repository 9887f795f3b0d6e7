"""A wekufe as text and as code."""

import ast
import contextlib
import glob
import marshal
import os
import stat
from functools import cached_property
from pathlib import Path

from . import entries, loop_guard, site_runs, units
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
        self._site = site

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
        return self._function_code(counting=False)

    @cached_property
    def counting_code(self) -> bytes | None:
        """The same, with a count of the site's runs."""
        return self._function_code(counting=True)

    def _function_code(self, *, counting: bool) -> bytes | None:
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
            source: ast.Module | str = text
            if counting or loop_guard.may_have_loops(body):
                source = tree = ast.parse(text)
                if counting:
                    line = len(self._original[: self._site["statement"][0] + 1].splitlines())
                    site_runs.add_probe(tree, line, self._site["key"])
                loop_guard.add_probes(tree)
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
        return apply_edits(self._original, self._aligned_edits(text))

    def aligned_among(self, patches: list["Patch"]) -> bytes:
        """Like aligned, with all those of the patches that are in this file."""
        edits = [edit for one in patches if one.path == self.path for edit in one._aligned_edits(one._edits[-1].text)]
        return apply_edits(self._original, edits)

    def _aligned_edits(self, text: str) -> list[Edit]:
        lost = len(self._original.splitlines()) - len(self.content.splitlines())
        filler = "\n" if self._spell == "arm" else " \\\n"
        *others, last = self._edits
        return [*others, last._replace(text=text + lost * filler)]
