import ast
import unittest

from kalku_worker.names import Names, written
from kalku_worker.source import Edit, Source, apply_edits


class SourceTest(unittest.TestCase):
    def test_offsets_count_the_bytes_as_stored(self):
        text = 'a = 1\nb = "é", 22\n'
        for content in [
            text.encode(),
            ("\ufeff" + text.replace("\n", "\r\n")).encode(),
            text.replace("\n", "\r").encode(),
            f"# coding: latin-1\n{text}".encode("latin-1"),
        ]:
            with self.subTest(content):
                source = Source(content)
                number = source.tree.body[1].value.elts[1]
                self.assertEqual(content[source.start(number) : source.end(number)], b"22")

    def test_an_operator_is_found_among_brackets_and_comments(self):
        source = Source(b"((a)  # or <\n not  in (b))")
        comparison = source.tree.body[0].value
        start, end = source.operator_between(comparison.left, comparison.comparators[0])
        self.assertEqual(source.content[start:end], b"not  in")

    def test_a_case_starts_at_its_keyword(self):
        source = Source(b"match a:\n  case (\n    1\n  ): pass\n")
        self.assertEqual(source.case_start(source.tree.body[0].cases[0]), 11)

    def test_edits_apply_in_any_order(self):
        self.assertEqual(apply_edits(b"if a:", [Edit(3, 3, "not ("), Edit(4, 4, ")")]), b"if not (a):")

    def test_content_that_python_cannot_read_is_refused(self):
        for content in [b"def (:", b"a = '\xe9'", b"# coding: absent\n"]:
            with self.subTest(content), self.assertRaises((SyntaxError, ValueError)):
                Source(content)


class NamesTest(unittest.TestCase):
    def test_names_are_written_without_arguments(self):
        for text, name in {"a.b": "a.b", "a(1).b": "a().b", "[1].b": ".b"}.items():
            self.assertEqual(written(ast.parse(text, mode="eval").body), name)

    def test_names_resolve_through_imports(self):
        names = Names()
        for statement in ast.parse("import asyncio as aio\nfrom typing_extensions import cast as to").body:
            names.learn(statement)
        for text, name in {"aio.timeout": "asyncio.timeout", "to": "typing.cast", "other.to": "other.to"}.items():
            self.assertEqual(names.resolve(ast.parse(text, mode="eval").body), name)
