"""A source file as stored, and the way from the parser's positions to its bytes."""

import ast
import codecs
import io
import itertools
import re
import tokenize
from collections.abc import Iterable
from typing import NamedTuple

Located = ast.expr | ast.stmt | ast.pattern

_GAP_TOKEN = re.compile(rb"#[^\r\n]*|([a-z]+|[-+*/%<>=!]+)")


class Edit(NamedTuple):
    """Replaces the bytes from start to end with ASCII text."""

    start: int
    end: int
    text: str


def apply_edits(content: bytes, edits: Iterable[Edit]) -> bytes:
    for start, end, text in sorted(edits, reverse=True):
        content = content[:start] + text.encode() + content[end:]
    return content


class Source:
    """Raises SyntaxError or ValueError for content that Python would not read."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0].removesuffix("-sig")
        mark = len(codecs.BOM_UTF8) if content.startswith(codecs.BOM_UTF8) else 0
        self._lines = content[mark:].splitlines(keepends=True)
        self._starts = list(itertools.accumulate(map(len, self._lines), initial=mark))
        self.tree = ast.parse(content[mark:].decode(self.encoding))

    def offset(self, line: int, column: int = 0) -> int:
        """The parser counts columns in UTF-8 bytes, whatever the file's encoding."""
        if column and self.encoding != "utf-8":
            before = self._lines[line - 1].decode(self.encoding).encode()[:column]
            column = len(before.decode().encode(self.encoding))
        return self._starts[line - 1] + column

    def start(self, node: Located) -> int:
        return self.offset(node.lineno, node.col_offset)

    def end(self, node: Located) -> int:
        return self.offset(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def text(self, node: Located) -> str:
        return self.content[self.start(node) : self.end(node)].decode(self.encoding)

    def indentation(self, node: ast.stmt) -> str:
        return self.content[self.offset(node.lineno) : self.start(node)].decode(self.encoding)

    def operator_between(self, left: ast.expr, right: ast.expr) -> tuple[int, int]:
        """The tree has no position for an operator. Beside it lie only brackets, space and comments."""
        gap = _GAP_TOKEN.finditer(self.content, self.end(left), self.start(right))
        words = [token for token in gap if token[1]]
        return words[0].start(), words[-1].end()

    def declaration_start(self, node: ast.stmt) -> int:
        """A function or a class starts at the @ of its first decorator."""
        if decorators := getattr(node, "decorator_list", None):
            return self.content.rindex(b"@", 0, self.start(decorators[0]))
        return self.start(node)

    def case_start(self, case: ast.match_case) -> int:
        """The pattern may stand in brackets on a later line than its keyword."""
        line = case.pattern.lineno
        while not self._lines[line - 1].lstrip().startswith(b"case"):
            line -= 1
        return self.offset(line) + self._lines[line - 1].index(b"case")

    def is_placed_right(self, node: ast.expr) -> bool:
        """Whether the node's position is right. In some f-strings it is not, before Python 3.12."""
        try:
            return ast.dump(ast.parse(f"({self.text(node)})", mode="eval").body) == ast.dump(node)
        except (SyntaxError, ValueError, IndexError):
            return False
