package python_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/postgrestest"
	"github.com/kalku/action/internal/report"
)

func TestDjangosRealDatabaseIsNeverUsed(t *testing.T) {
	const ownSetUp = "import pytest\nfrom django.test import utils\n" +
		"@pytest.fixture(scope='session', autouse=True)\ndef database():\n" +
		"    old = utils.setup_databases(0, False)\n    yield\n    utils.teardown_databases(old, 0)\n"
	const withoutPlugin = "[pytest]\naddopts = -p no:django\n"
	const plainUnittest = "[run]\nspells = ['compare']\n[python]\nrunner = 'unittest'\n"
	// The test passes only with the row that the project's own runner adds, in a file that is not the one named.
	ownRunner := map[string]string{
		"barn/tests/__init__.py": "",
		"conf.py": "import os\nSECRET_KEY = 'x'\nINSTALLED_APPS = ['barn']\nTEST_RUNNER = 'seed.Runner'\nreal = os.environ['REAL_DATABASE']\n" +
			"DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': real, 'TEST': {'NAME': real}}}\n",
		"seed.py": "from django.test.runner import DiscoverRunner\nfrom barn.models import Goat\nclass Runner(DiscoverRunner):\n" +
			"    def setup_databases(self, **named):\n        old = super().setup_databases(**named)\n" +
			"        Goat.objects.create(age=2)\n        return old\n",
		"barn/tests/test_goat.py": "from django.test import TransactionTestCase\nfrom barn.models import Goat\nclass T(TransactionTestCase):\n" +
			"    def test_seed(self):\n        goat = Goat.objects.get()\n        assert goat.grown() and not goat.old()\n",
	}
	for name, c := range map[string]struct {
		files map[string]string
		// refusal is part of the error, and doctor says whether the project's files alone show it.
		refusal string
		doctor  bool
	}{
		"unittest":                     {files: map[string]string{".kalku.toml": plainUnittest}, refusal: "manage.py test", doctor: true},
		"manage.py test":               {},
		"django test in tox":           {files: map[string]string{"tox.ini": "[testenv]\ncommands = python -m django test --settings=conf\n", "manage.py": "raise SystemExit(1)"}},
		"a TEST_RUNNER and a file":     {files: ownRunner},
		"a set-up that is never used":  {files: map[string]string{".kalku.toml": plainUnittest, "tools.py": "UNUSED = ':memory:'"}, refusal: "real database"},
		"pytest-django turned off":     {files: map[string]string{"pytest.ini": withoutPlugin}, refusal: "real database"},
		"pytest-django":                {files: map[string]string{"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = conf\n"}},
		"a test database of their own": {files: map[string]string{"pytest.ini": withoutPlugin, "conftest.py": ownSetUp}},
	} {
		t.Run(name, func(t *testing.T) {
			root := kalkutest.Project(t, "python/django")
			write(t, root, c.files)
			database := filepath.Join(t.TempDir(), "real.db")
			t.Setenv("REAL_DATABASE", database)
			activate(t, "python-django")
			python(t, "-c", "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript("+
				"'create table barn_goat(id integer primary key, age); insert into barn_goat(age) values (7), (8)')", database)

			r := kalkutest.Run(t, root, oneWorker)
			if rows := countRows(t, database, "barn_goat"); rows != "2" {
				t.Errorf("the real database has %s of its 2 rows", rows)
			}
			if _, fixes := doctor(t, root); c.doctor != strings.Contains(fixes, "pytest-django") {
				t.Errorf("doctor advises: %q", fixes)
			}
			if c.refusal == "" {
				kalkutest.Want(t, root, r)
				return
			}
			wantText(t, strings.Join(r.Errors, "\n"), c.refusal, "Install pytest-django")
			if r.Exit != report.ExitUnmeasured {
				t.Errorf("exit %d", r.Exit)
			}
		})
	}
}

func TestEachWorkerMigratesOnePostgreSQLDatabaseAndLeavesNone(t *testing.T) {
	url := postgrestest.Start(t)
	t.Setenv("SERVER", url)
	activate(t, "python-django")
	server, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close(t.Context())
	query := func(sql string) (answer string) {
		if err := server.QueryRow(t.Context(), sql).Scan(&answer); err != nil {
			t.Fatal(err)
		}
		return answer
	}
	for runner, files := range map[string]map[string]string{"django": nil, "pytest": {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = conf\n"}} {
		if _, err := server.Exec(t.Context(), "DROP TABLE IF EXISTS migrated; CREATE TABLE migrated (worker text, name text)"); err != nil {
			t.Fatal(err)
		}
		root := kalkutest.Project(t, "python/postgres")
		write(t, root, files)
		r := kalkutest.Run(t, root)
		kalkutest.Want(t, root, r)
		wantToolchain(t, r, "with "+runner)
		const isRight = "count(*) BETWEEN 2 AND 3 AND count(DISTINCT name) = count(*) AND bool_and(name LIKE 'test_farm_kalku' || worker || '%')"
		if query("SELECT ("+isRight+")::text FROM migrated") != "true" {
			t.Errorf("%s: the baseline and each worker should migrate a database of their own once, but got %s", runner, query("SELECT array_agg(migrated)::text FROM migrated"))
		}
		if left := query("SELECT coalesce(string_agg(datname, ' '), '') FROM pg_database WHERE datname LIKE '%farm%'"); left != "" {
			t.Errorf("%s: the run left the databases %s", runner, left)
		}
	}
}
