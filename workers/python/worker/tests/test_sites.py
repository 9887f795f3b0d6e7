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


def changes(text, spell):
    found = parse(text)
    sites = [site for site in found.sites.values() if site["spell"] == spell]
    return [(found.source.content[site["start"] : site["end"]].decode(), site["replacement"]) for site in sites]


class OptionalSpellsTest(unittest.TestCase):
    def test_an_operator_on_numbers_becomes_its_neighbour(self):
        text = "a + -b\na - b\n(a) * ( # c + d\n b)\na / b\na // b\na % b\na += 1\na%=b\nmin(a, b)\nmax([a])\na ** b"
        expected = "+ -, - +, * /, / *, // *, % *, += -=, %= *=, min max, max min"
        self.assertEqual(", ".join(map(" ".join, changes(text, "arithmetic"))), expected)

    def test_text_and_collections_have_no_arithmetic(self):
        for text in [
            "a + 'b' + c",
            "'%s' % a",
            "[a] * b",
            "a[1:] + b",
            "Path(a) / b",
            "a = ','.join(b)\na += c",
            "def f(a: list[int], b): return a + b",
        ]:
            with self.subTest(text):
                self.assertEqual(changes(text, "arithmetic"), [])
        self.assertEqual(len(changes("def f(a: str): pass\ndef g(a): a + a", "arithmetic")), 1)

    def test_a_returned_value_with_no_other_site_is_emptied(self):
        for text, empty in {
            "def f() -> int: return a": "0",
            "def f() -> t.List[int]: return g(a)": "[]",
            "def f() -> str | None: return a": "None",
            "def f(): return{a: b}": " {}",
            "def f() -> int:\n def g(): return a": "None",
            "def f(): return a > b": None,
            "def f() -> int: return None": None,
            "def f(): return []": None,
            "def f(): return (yield)": None,
        }.items():
            with self.subTest(text):
                self.assertEqual([new for _, new in changes(text, "return")], [empty] if empty else [])


class DescriptionTest(unittest.TestCase):
    def spans(self, text, field):
        found = parse(text)
        return [found.source.content[slice(*site[field])].decode() for site in found.sites.values() if field in site]

    def test_a_declaration_starts_at_its_decorator(self):
        text = "print()\nclass A:\n B = 1\n @ c\n def f():\n  d = 2"
        self.assertEqual(self.spans(text, "declaration"), ["B = 1", "@ c\n def f():\n  d = 2"])

    def test_a_negated_comparison_is_the_same_as_its_opposite_unless_it_is_an_ordering(self):
        text = "if a != b: pass\nc = not a in b\nif a < b: pass\nif a == b == c: pass"
        self.assertEqual(self.spans(text, "same_as"), ["!=", "in"])

    def test_labels_are_noise_and_stored_values_are_not(self):
        text = (
            "from django.db import models\n"
            "class A(models.TextChoices):\n B = 'stored', 'a'\n"
            "class C(models.Model):\n"
            " d = models.CharField('b', default='first', help_text='c')\n"
            " e = models.OneToOneField('app.F', verbose_name=_('d'))\n"
            " class Meta:\n  verbose_name = 'e'\n"
        )
        self.assertEqual(originals(text, "label"), ["'a'", "'b'", "'c'", "'d'", "'e'"])
        self.assertEqual(originals(text), ["'app.F'", "'first'", "'stored'"])


class UnitsTest(unittest.TestCase):
    def test_a_unit_is_the_body_of_an_outermost_function_without_its_docstring(self):
        content = b'class A:\n def f():\n  "Doc."\n  def g(): yield\n def h(): yield 1\n def i(): "Doc."\n'
        described = units.describe("a.py", Source(content))
        found = [(unit["name"], content[unit["start"] : unit["end"]], unit["shape"]) for unit in described]
        self.assertEqual(found, [("A.f", b"def g(): yield", ""), ("A.h", b"yield 1", "generator")])
