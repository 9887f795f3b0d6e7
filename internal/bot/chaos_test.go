//go:build linux

package bot_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/kalku/action/internal/githubtest"
	"github.com/kalku/action/internal/postgrestest"
)

const (
	chaosPulls      = 3
	chaosRounds     = 5
	chaosDeliveries = 500
)

func TestChaosOnSQLite(t *testing.T) {
	w := newWorld(t)
	runChaos(t, w, w.startBot("--catch-up-every=1s"))
}

func TestChaosOnPostgreSQL(t *testing.T) {
	w := newWorld(t)
	args := []string{"--catch-up-every=1s", "--database-url=" + postgrestest.Start(t)}
	runChaos(t, w, w.startBot(args...), w.startBot(args...))
}

// chaos has GitHub fail one request in ten, half of them after they took effect.
type chaos struct {
	*world
	bots   []*process
	random *rand.Rand
	sent   []githubtest.Delivery
	// killHook, when set, may kill the bots while GitHub has a request of theirs in hand.
	killHook atomic.Pointer[func(operation string)]
	failures atomic.Int32
}

func runChaos(t *testing.T, w *world, bots ...*process) {
	c := &chaos{world: w, bots: bots, random: rand.New(rand.NewPCG(1, 2))}
	faults := rand.New(rand.NewPCG(3, 4))
	w.SetFault(func(operation string) githubtest.Fault {
		if killHook := c.killHook.Load(); killHook != nil {
			(*killHook)(operation)
		}
		if faults.IntN(10) > 0 {
			return githubtest.Fault{}
		}
		c.failures.Add(1)
		return githubtest.Fault{Status: http.StatusBadGateway, Applied: faults.IntN(2) == 0}
	})

	for range chaosPulls {
		w.OpenPull(weaklyTested)
	}
	for round, moment := range [chaosRounds]string{"pulls/create-review", "checks/create", "", "checks/update", ""} {
		if moment != "" {
			c.killAllAt(moment)
			continue
		}
		c.round()
		victim := bots[round/2%len(bots)]
		_ = victim.stop(syscall.SIGKILL)
		victim.start()
	}

	last := w.Push(1, files{"test_gate.py": strongTest})
	w.Miss(w.Deliveries()[0])
	eventually(t, "the missed push is caught up", func() bool { return len(w.Checks(last)) > 0 })
	bots[0].awaitIdle()
	c.judge()
}

// round pushes to every pull request. It delivers the new events, and old ones again, with their own id or a new one.
func (c *chaos) round() {
	for number := 1; number <= chaosPulls; number++ {
		c.Push(number, files{"README.md": fmt.Sprintf("Push %d of %d\n", len(c.sent), number)})
	}
	round := c.Deliveries()
	c.sent = append(c.sent, round...)
	for len(round) < chaosDeliveries/chaosRounds {
		again := c.sent[c.random.IntN(len(c.sent))]
		if c.random.IntN(3) == 0 {
			again.GUID = fmt.Sprint(c.random.Uint64())
		}
		round = append(round, again)
	}
	c.random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	for _, d := range round {
		if to := c.bots[c.random.IntN(len(c.bots))]; to.killed.Load() {
			c.Miss(d)
		} else {
			c.Deliver(to.url+"/webhook", d)
		}
	}
}

// killAllAt plays a round, and kills every bot once one has sent the operation and before it hears back.
func (c *chaos) killAllAt(moment string) {
	var killed atomic.Bool
	c.killHook.Store(new(func(operation string) {
		if operation == moment && !killed.Load() {
			for _, p := range c.bots {
				p.killed.Store(true)
				_ = p.cmd.Process.Kill()
			}
			killed.Store(true)
		}
	}))
	c.round()
	eventually(c.t, "a bot asks for "+moment, killed.Load)
	for _, p := range c.bots {
		_ = p.stop(syscall.SIGKILL)
		p.start()
		p.killed.Store(false)
	}
}

func (c *chaos) judge() {
	for number := 1; number <= chaosPulls; number++ {
		conclusion, resolved := "failure", number == 1
		if resolved {
			conclusion = "success"
		}
		if check := c.wantChecks(c.Head(number), conclusion); !resolved && len(check.Annotations) != 1 {
			c.t.Errorf("pull request %d has the check run %+v", number, check)
		}
		// The first pull request's survivor may be killed before any run gets to post it.
		threads := c.Threads(number)
		if len(threads) > 1 || len(c.Comments(number)) > 1 || (len(threads) == 0 && !resolved) || (len(threads) == 1 && threads[0].Resolved != resolved) {
			c.t.Errorf("pull request %d has the threads %+v and comments %+v", number, threads, c.Comments(number))
		}
	}
	heads := map[string]bool{}
	for _, check := range c.Checks("") {
		if check.Status() != "completed" || heads[check.Head] {
			c.t.Errorf("unfinished, or not its commit's only one: %+v", check)
		}
		heads[check.Head] = true
	}
	var logs string
	for _, p := range c.bots {
		logs += p.log()
	}
	wantText(c.t, logs, "took over the jobs", "caught up a missed delivery")
	c.t.Logf("%d failed requests, %d takeovers, %d deliveries caught up, %d check runs",
		c.failures.Load(), strings.Count(logs, "took over"), strings.Count(logs, "caught up"), len(heads))
}
