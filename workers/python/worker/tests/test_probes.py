import ast
import marshal
import operator
import unittest
from pathlib import Path

from kalku_worker import loop_guard, reach
from kalku_worker.instrument import Infection, instrument
from kalku_worker.patch import Patch
from kalku_worker.sites import FileSites
from kalku_worker.source import Source


def keyed_sites(text, spell):
    found = FileSites("a.py", Source(text.encode()))
    sites = [site for site in found.sites.values() if site["spell"] == spell]
    return found, [{**site, "key": key} for key, site in enumerate(sites, 1)]


class InstrumentTest(unittest.TestCase):
    def run_probed(self, text, spell):
        """Returns the keys that were marked, the module's names, and what the probes can tell."""
        marked, infection = set(), Infection()
        probed = instrument(*keyed_sites(text, spell), {}, "a.py", infection)
        names = {reach.MARK: lambda key, _: marked.add(key), reach.WATCH: lambda _, *operands: operands}
        names[reach.OPERATORS] = operator
        exec(marshal.loads(probed.marshalled), names)
        return marked, names, infection

    def test_a_comparison_has_no_frame_between_it_and_the_method_that_it_calls(self):
        text = (
            "import sys\nclass A:\n def __lt__(a, b): return sys._getframe(1).f_code.co_name\ndef f(): return A() < 1"
        )
        self.assertEqual(self.run_probed(text, "compare")[1]["f"](), "f")

    def test_only_sites_that_run_are_marked(self):
        marked, names, _ = self.run_probed("def f(a=1): return 2\ndef g(b=3): pass\nc = f() or 4", "literal")
        self.assertEqual((marked, names["c"]), ({1, 2}, 2))

    def test_an_annotation_keeps_its_text(self):
        marked, names, _ = self.run_probed("from __future__ import annotations\na: conint(ge=1)", "literal")
        self.assertEqual((marked, names["__annotations__"]), ({1}, {"a": "conint(ge=1)"}))

    def test_a_chained_comparison_tells_nothing_of_infection(self):
        _, _, infection = self.run_probed("1 < 2\n1 == 2\n1 < 2 < 3", "compare")
        self.assertEqual(infection, Infection(when_equal={1}, always={2}))


class LoopGuardTest(unittest.TestCase):
    def steps(self, text):
        names = {reach.STEPS: [0]}
        exec(compile(loop_guard.add_probes(ast.parse(text)), "a.py", "exec"), names)
        self.assertEqual(loop_guard.may_have_loops(text.encode()), names[reach.STEPS][0] > 0)
        return names[reach.STEPS][0]

    def test_loops_that_could_be_endless_are_counted(self):
        self.assertEqual(self.steps("n = 3\nwhile n:\n n -= 1\n continue"), 3)
        self.assertEqual(self.steps("import itertools\nfor n in itertools.count():\n if n: break"), 2)
        self.assertEqual(self.steps("for n in range(9): pass"), 0)


class PatchTest(unittest.TestCase):
    def patch(self, text, spell):
        return Patch(Path("a.py"), text.encode(), keyed_sites(text, spell)[1][0], {})

    def test_the_aligned_text_keeps_later_lines_in_place(self):
        patch = self.patch("def f():\n    g(\n    )\n    return h\n", "call")
        self.assertEqual(patch.content, b"def f():\n    pass\n    return h\n")
        self.assertEqual(ast.parse(patch.aligned).body[0].body[1].lineno, 4)

    def test_a_method_is_compiled_alone_with_its_private_names_and_lines(self):
        patch = self.patch("import absent\nclass A:\n    __b = c\n    def f(self): return self.__b + 1\n", "literal")
        names = {}
        exec(marshal.loads(patch.function_code), names)
        names["A"]._A__b = 10
        self.assertEqual((names["A"]().f(), names["A"].f.__code__.co_firstlineno), (12, 4))

    def test_a_default_is_known_by_its_position_or_keyword(self):
        self.assertEqual(self.patch("def f(a, b=c, d=1): pass", "literal").default, (1, 2))
        self.assertEqual(self.patch("def f(*, a=True): pass", "literal").default, ("a", False))
