import sys
import unittest

from kalku_worker import units
from kalku_worker.sites import FileSites
from kalku_worker.source import Source

IMPORTS = "import sys, typing as t\nfrom typing import Annotated\n"


def parse(text):
    return FileSites("a.py", Source((IMPORTS + text).encode()))


def originals(text, noise=""):
    found = parse(text)
    sites = [site for site in found.sites.values() if site["noise"] == noise]
    return sorted(found.source.content[site["start"] : site["end"]].decode() for site in sites)


def skipped(text):
    found = parse(text)
    return [(part["reason"], found.source.content[part["start"] : part["end"]].decode()) for part in found.skipped]


class AnnotationsTest(unittest.TestCase):
    def test_values_in_types_are_sites(self):
        for text in [
            "a: Annotated[int, Gt(1)]",
            "a: Annotated[t.Literal[2], 1]",
            "a: list[t.Optional[Annotated[int, Gt(1)]]]",
            "a: conint(ge=1)",
            "A = Annotated[int, Gt(1)]",
            "A: t.TypeAlias = Annotated[int, Gt(1)] | None",
            "A = t.TypedDict('A', {'a': Annotated[int, Gt(1)]}, total=False)",
            "def f(*, a: Annotated[int, Gt(1)]): pass",
            "def f() -> Annotated[int, Gt(1)]: pass",
            "def f():\n def g(a: Annotated[int, Gt(1)]): pass",
            "def f():\n class A:\n  a: Annotated[int, Gt(1)]",
            "a = t.get_args(b)[1]",
        ]:
            with self.subTest(text):
                self.assertEqual(originals(text), ["1"])

    def test_types_and_annotations_that_never_run_have_none(self):
        for text in [
            "a: t.Literal['a', 1]",
            "a: 'list[int]'",
            "T = t.TypeVar('T', covariant=True)",
            "a = t.cast('A', b)",
            "def f():\n a: Annotated[int, Gt(1)] = b",
            "@t.overload\ndef f(a: Annotated[int, Gt(1)]): ...",
            "if t.TYPE_CHECKING:\n a = 1",
        ]:
            with self.subTest(text):
                self.assertEqual((parse(text).sites, skipped(text)), ({}, []))

    def test_documentation_in_a_type_is_noise(self):
        text = "a: Annotated[int, 'b', Doc('c'), Field(title='d', pattern='e')]"
        self.assertEqual((originals(text, "help-text"), originals(text)), (["'b'", "'c'", "'d'"], ["'e'"]))

    def test_the_statement_of_a_site_holds_it(self):
        [site] = parse("def f(a: Annotated[int, Gt(1)]): pass").sites.values()
        self.assertLessEqual(site["end"], site["statement"][1])
        self.assertIsNone(site["data"])


class UnmeasuredTest(unittest.TestCase):
    def test_a_branch_for_another_platform_is_named_where_it_has_changes(self):
        text = "if sys.platform == 'none':\n import a\n b = 1\n import c\nelse:\n b = 2"
        self.assertEqual((skipped(text), originals(text)), ([("not built here", "b = 1")], ["2"]))
        self.assertEqual(parse(text).skipped[0]["detail"], "sys.platform == 'none' is False")

    def test_a_branch_with_nothing_to_change_is_not_named(self):
        self.assertEqual(skipped("if sys.version_info >= (3,):\n pass\nelse:\n import a\n log.info('b')"), [])

    def test_a_condition_on_anything_else_is_measured(self):
        self.assertIn("1", originals("if sys.platform == other:\n b = 1"))

    def test_an_expression_in_a_long_f_string_has_sites_or_is_named(self):
        text = 'a = (f"b"\n  f"""\n{c}{\nd > e}""")'
        self.assertNotEqual(">" in originals(text), bool(skipped(text)))
        if sys.version_info >= (3, 12):
            self.assertEqual(skipped(text), [])


class UnitsTest(unittest.TestCase):
    def test_a_unit_is_the_body_of_an_outermost_function_without_its_docstring(self):
        content = b'class A:\n def f():\n  "Doc."\n  def g(): yield\n def h(): yield 1\n def i(): "Doc."\n'
        described = units.describe("a.py", Source(content))
        found = [(unit["name"], content[unit["start"] : unit["end"]], unit["shape"]) for unit in described]
        self.assertEqual(found, [("A.f", b"def g(): yield", ""), ("A.h", b"yield 1", "generator")])
