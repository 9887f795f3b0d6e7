//go:build linux

package bot_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/tools/txtar"

	"github.com/kalku/action/internal/githubtest"
	"github.com/kalku/action/internal/postgrestest"
)

const releasedDir = "../../testdata/released/bot/"

func readReleased(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(releasedDir + name)
	must(t, err)
	return content
}

// releasedWorld repeats what had happened on GitHub when the released bot was killed. The deliveries
// get the ids that they had then. queued is the merge queue's commit.
func releasedWorld(t *testing.T) (w *world, deliveries []githubtest.Delivery, queued string) {
	branches := map[string]files{}
	for _, file := range txtar.Parse(readReleased(t, "repository.txtar")).Files {
		branch, name, _ := strings.Cut(file.Name, "/")
		if branches[branch] == nil {
			branches[branch] = files{}
		}
		branches[branch][name] = string(file.Data)
	}
	w = newWorldOf(t, branches["main"])
	w.OpenPull(branches["weak"])
	queued = w.Enqueue(w.OpenPull(branches["prose"]))
	w.OpenFork(branches["prose"])
	w.OpenPull(branches["prose"])
	deliveries = w.Deliveries()
	for i, id := range []string{"running", "waiting", "merge-queue", "fork", "unhandled"} {
		deliveries[i].GUID = id
	}
	return w, deliveries, queued
}

func TestTheReleasedJobsInSQLiteAreFinished(t *testing.T) {
	data := openDir(t)
	must(t, os.WriteFile(filepath.Join(data, "jobs.db"), readReleased(t, "jobs.db"), 0o600))
	finishReleasedJobs(t, data)
}

func TestTheReleasedJobsInPostgreSQLAreFinished(t *testing.T) {
	url := postgrestest.Start(t)
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), string(readReleased(t, "postgres.sql")))
	must(t, err)
	finishReleasedJobs(t, openDir(t), "--database-url="+url)
}

func finishReleasedJobs(t *testing.T, data string, args ...string) {
	w, deliveries, queued := releasedWorld(t)
	key, _ := json.Marshal(string(githubtest.AppKey()))
	app := strings.Replace(string(readReleased(t, "app.json")), `"THE PRIVATE KEY"`, string(key), 1)
	must(t, os.WriteFile(filepath.Join(data, "app.json"), []byte(app), 0o600))
	p := w.newBot(append(args, "--data-dir="+data)...)
	p.start()
	if status := w.Deliver(p.url+"/webhook", deliveries[4]); status != http.StatusOK {
		t.Errorf("a delivery that the release had stored got status %d", status)
	}
	p.deliverUntilIdle()

	w.wantChecks(w.Head(1), "failure")
	if threads := w.Threads(1); len(threads) != 1 {
		t.Errorf("the run that was cut short left the threads %+v", threads)
	}
	for _, head := range []string{w.Head(2), queued, w.Head(3), w.Head(4)} {
		w.wantChecks(head, "success")
	}
}
