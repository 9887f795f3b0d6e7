import unittest

from kalku_worker import failures, suite
from kalku_worker.baseline_index import BaselineIndex
from kalku_worker.cast_job import choose_tests
from kalku_worker.progress import Progress
from kalku_worker.session import by_unique_id


def collected(*ids):
    return by_unique_id([suite.Test(name, "") for name in ids])


class ChoiceTest(unittest.TestCase):
    def choose(self, tests, asked, *, new_tests):
        chosen = choose_tests(tests, asked, {"failing"}, new_tests=new_tests)
        return [(test.id, name) for test, name in chosen.items()]

    def test_tests_run_in_the_order_given(self):
        self.assertEqual(self.choose(collected("a", "b", "c"), ["c", "a"], new_tests=False), [("c", "c"), ("a", "a")])

    def test_a_test_with_changed_parameters_keeps_its_former_name(self):
        self.assertEqual(self.choose(collected("a[2]", "b"), ["a[1]"], new_tests=False), [("a[2]", "a[1]")])

    def test_a_test_that_the_wekufe_enables_runs_but_a_failing_one_does_not(self):
        chosen = self.choose(collected("a", "failing", "new"), ["a"], new_tests=True)
        self.assertEqual(chosen, [("a", "a"), ("new", "a")])

    def test_tests_of_one_name_get_ids_of_their_own(self):
        self.assertEqual(list(collected("a", "a[2]", "a")), ["a", "a[2]", "a[2][again]"])


class ProgressTest(unittest.TestCase):
    def test_it_tells_the_finished_tests_from_the_running_one(self):
        progress = Progress()
        self.assertEqual(progress.tests(), ([], None))
        progress.start_test(4)
        progress.finish_test()
        self.assertEqual(progress.tests(), ([4], None))
        progress.start_test(0)
        progress.step_counter[0] += 1
        self.assertEqual(progress.tests(), ([4], 0))
        progress.reset()
        self.assertEqual((progress.tests(), progress.step_counter[0]), (([], None), 0))


class BaselineIndexTest(unittest.TestCase):
    def test_a_test_is_infected_by_the_sites_that_it_reaches_unless_they_are_inert(self):
        index = BaselineIndex()
        test = {"type": "test", "ms": 1, "data": {"file": "", "skips": False}, "reached": [5, 1, 3], "inert": [3]}
        for status in ["passed", "failed", "skipped"]:
            index.add({**test, "id": status, "status": status})
        self.assertEqual((list(index.passing), index.failing), (["passed"], {"failed"}))
        self.assertEqual([key for key in range(7) if index.passing["passed"].is_infected_by(key)], [1, 5])


class FailuresTest(unittest.TestCase):
    def test_a_memory_error_is_found_behind_other_errors(self):
        error = ValueError("outer")
        error.__cause__ = KeyError([MemoryError()])
        self.assertTrue(failures.from_exception(error).out_of_memory)
        self.assertTrue(failures.from_text("Traceback\nE   MemoryError").out_of_memory)
        self.assertEqual(failures.from_exception(ValueError("no MemoryError")), ("ValueError: no MemoryError", False))

    def test_a_long_message_keeps_both_ends(self):
        self.assertRegex(failures.from_text("a" + "." * 9000 + "z").message, r"^a\.{1,800} … \.{1,800}z$")
