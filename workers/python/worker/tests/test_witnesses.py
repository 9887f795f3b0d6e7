import unittest

from kalku_worker.plain import name_patterns
from kalku_worker.witness_readers import tests_of_readers as choose
from kalku_worker.witness_secrets import Secrets


class WitnessTest(unittest.TestCase):
    def test_a_constant_is_looked_for_in_the_tests_of_the_functions_that_read_it(self):
        source = b"WORDS = ()\ndef _word(n): return WORDS[n]\ndef spell(n): return _word(n)\ndef other(): pass"
        tests = ["spell.py::test_other[spell]", "a.py::test_spell_out[1]", "a.T.test_word", "a.py::test_misspelled"]
        self.assertEqual(choose(source, "WORDS", tests), tests[1:3])

    def test_what_looks_like_a_secret_is_cut(self):
        text = "db://me:pw@host /tree/a Bearer x ghp_0123456789abcdefghijklmnop a_long_name_with_no_digits_in_it"
        self.assertEqual(Secrets("/tree").without(text), "db://…@host …/a Bearer … … a_long_name_with_no_digits_in_it")


class PlainTest(unittest.TestCase):
    def test_unittest_is_given_whole_classes_where_it_can_be(self):
        collected = ["m.A.test_a", "m.A.test_ab", "m.B.test_a", "m.B.test_b"]
        self.assertEqual(name_patterns(set(collected) - {"m.A.test_ab"}, collected), ["*m.A.test_a", "m.B.*"])
