import os
import sqlite3
import sys
import tempfile
import types
import unittest
from pathlib import Path
from unittest import mock

from kalku_worker import loader
from kalku_worker.django_guard import is_test_database
from kalku_worker.outside import Outside


class OutsideTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.tree, self.temporary, self.other = (Path(folder.name, name).resolve() for name in "abc")
        for made in (self.tree, self.temporary, self.other):
            made.mkdir()

    def watch(self):
        own = f"{self.tree}{os.sep}", f"{self.temporary}{os.sep}"
        return Outside(types.SimpleNamespace(own_folders=own, bytecode=str(self.other / "bytecode")))

    def test_a_cache_of_hypothesis_is_not_missed_but_its_examples_are(self):
        outside = self.watch()
        for folder, missed in {"constants": False, "examples": True}.items():
            (self.tree / ".hypothesis" / folder).mkdir(parents=True)
            (self.tree / ".hypothesis" / folder / "a").write_text("")
            self.assertEqual(outside.left_files(), missed)

    def test_a_database_is_hermetic_only_in_memory_or_in_kalkus_folders(self):
        for database, hermetic in {
            ":memory:": True,
            "": True,
            "file:a?mode=memory&cache=shared": True,
            f"{self.tree}/a.db": True,
            f"file:{self.temporary}/a.db?mode=rwc": True,
            f"{self.other}/a.db": False,
            f"file://{self.other}/a%20b.db?mode=rwc": False,
        }.items():
            with self.subTest(database):
                outside = self.watch()
                sqlite3.connect(database, uri=True).close()
                self.assertEqual(outside.was_hermetic(lasting=False), hermetic)
                self.assertEqual(outside.may_have_changed_other_files(), not hermetic)

    def test_sql_that_attaches_a_database_may_change_any_file(self):
        file = self.tree / "store.py"
        file.write_text("SQL = 'attach database ? as other'")
        outside = self.watch()
        with (
            mock.patch.object(loader.Scope, "tree", str(self.tree)),
            mock.patch.dict(sys.modules, store=types.SimpleNamespace(__file__=str(file))),
        ):
            self.assertFalse(outside.may_have_changed_other_files())
            sqlite3.connect(":memory:").close()
            self.assertTrue(outside.may_have_changed_other_files())

    def test_changing_a_files_mode_counts_and_reading_it_does_not(self):
        file = self.other / "a"
        file.touch()
        outside = self.watch()
        file.read_bytes()
        self.assertTrue(outside.was_hermetic(lasting=False))
        file.chmod(0o600)
        self.assertFalse(outside.was_hermetic(lasting=False))

    def test_a_process_counts_only_for_its_own_test(self):
        outside = self.watch()
        os.system("true")
        self.assertEqual([outside.was_hermetic(lasting=False) for _ in range(2)], [False, True])

    def test_a_file_that_another_process_leaves_in_tmpdir_is_seen(self):
        outside = self.watch()
        self.assertFalse(outside.left_files())
        os.system(f"touch '{self.temporary}/a'")
        self.assertTrue(outside.left_files())


class DjangoTest(unittest.TestCase):
    def test_only_a_disposable_database_is_for_tests(self):
        for vendor, settings, disposable in [
            ("sqlite", {"NAME": ":memory:"}, True),
            ("sqlite", {"NAME": Path("/copy/db.sqlite3")}, True),
            ("sqlite", {"NAME": "/copy/../home/db.sqlite3", "TEST": {"NAME": None}}, False),
            ("postgresql", {"NAME": "shop", "TEST": {"NAME": None}}, False),
            ("postgresql", {"NAME": None, "TEST": {"NAME": None}}, False),
            ("postgresql", {"NAME": "test_shop"}, True),
            ("postgresql", {"NAME": "scratch", "TEST": {"NAME": "scratch"}}, True),
        ]:
            with self.subTest(settings):
                self.assertEqual(is_test_database(vendor, settings, ("/copy/",)), disposable)
