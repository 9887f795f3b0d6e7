"""Writes a witness as a new test file, beside the test that it came from and in that test's style."""

import ast
import hashlib
import os
import re
from pathlib import Path

from .protocol import OfferedTest, Site
from .sites import identity
from .witness_calls import Call, source_text
from .witness_differences import Difference
from .workspace import Workspace

_NOTE = "# This test pins what the code does today. Check that this is also what it should do."


def offer(
    workspace: Workspace, site: Site, call: Call, difference: Difference, imports: dict[str, str], beside: str
) -> OfferedTest | None:
    """beside is the file of the test that made the call or lent its arguments."""
    patterns = [pattern for pattern in workspace.launch["tests"]["files"] if pattern.count("*") == 1]
    folder = Path(beside).parent if workspace.is_test(beside) else workspace.project / "tests"
    if not patterns or not folder.is_dir():
        return None
    with_class = workspace.launch["runner"] != "pytest" or b"TestCase" in Path(beside).read_bytes()
    if not (body := _body(call, difference, with_class=with_class)):
        return None
    digest = hashlib.sha256(repr((site["file"], identity(site))).encode()).hexdigest()[:6]
    subject = re.sub(r"\W+", "_", site["enclosing"].lower(), flags=re.ASCII).strip("_")
    start, end = patterns[0].rpartition("/")[2].split("*")
    file = folder / f"{start.removesuffix('_')}{'_' * bool(start)}{subject}_{digest}{end}"
    name = f"test_{subject}_{digest}"

    lines = [f"def {name}({'self' * with_class}):", *(f"    {line}" for line in [_NOTE, *body])]
    if with_class:
        lines = [f"class Test{subject.title().replace('_', '')}(unittest.TestCase):", *(f"    {one}" for one in lines)]
    code = "\n".join(lines) + "\n"
    known = {**imports, **{module: f"import {module}" for module in ("asyncio", "pytest", "unittest")}}
    used = {known[node.id] for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name) and node.id in known}
    groups = ["\n".join(sorted(one for one in used if one.startswith(word))) for word in ("import", "from")]
    text = "\n\n".join(filter(None, groups)) + f"\n\n\n{code}"
    return None if file.exists() else OfferedTest(file=os.path.relpath(file, workspace.tree), name=name, text=text)


def _body(call: Call, difference: Difference, *, with_class: bool) -> list[str]:
    expected = difference.expected
    if difference.aspect == "mock":
        return []
    if not expected["literal"]:
        return [source_text(call)] if difference.changed.startswith("raises ") else []
    if difference.original.startswith("raises "):
        return [
            f"with {'self.assertRaises' if with_class else 'pytest.raises'}({expected['text']}):",
            f"    {source_text(call)}",
        ]
    if difference.aspect == "result":
        return [_assertion(source_text(call) + difference.path, expected["text"], with_class=with_class)]
    [text] = (argument["text"] for argument in call["arguments"] if argument["name"] == difference.argument)
    return [
        f"subject = {text}",
        source_text(call, {difference.argument: "subject"}),
        _assertion(f"subject{difference.path}", expected["text"], with_class=with_class),
    ]


def _assertion(actual: str, expected: str, *, with_class: bool) -> str:
    is_single = expected in ("None", "True", "False")
    if with_class:
        return f"self.{'assertIs' if is_single else 'assertEqual'}({actual}, {expected})"
    return f"assert {actual} {'is' if is_single else '=='} {expected}"
