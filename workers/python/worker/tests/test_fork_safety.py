import multiprocessing.synchronize
import unittest

from kalku_worker.fork_safety import ForkSafety


class ForkSafetyTest(unittest.TestCase):
    def test_a_lock_between_processes_prevents_forking_but_its_module_does_not(self):
        safety = ForkSafety()
        safety.note_own_files()
        self.assertTrue(safety.can_fork())
        self.lock = multiprocessing.get_context("fork").Lock()
        self.assertFalse(safety.can_fork())
