package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/kalku/action/internal/protocol"
)

// modelSubcommand serves a model as a worker. The model lies in a file, which all workers share as they would a database.
const modelSubcommand = "model-worker"

// model is a random suite, in which the truth about each wekufe is known. Site n is byte n-1 of the one source file.
type model struct {
	Sites int
	Tests []*modelTest
	// EndCheck fails the suite unless all its tests ran. RunsToEnd is as in the protocol.
	EndCheck, RunsToEnd bool
}

type modelTest struct {
	ID       string
	Hermetic bool
	// Reaches, Kills and Hangs are sites. It fails with one in Notices when an earlier test has run that site.
	Reaches, Kills, Hangs, Notices []int
	// Needs is a test that must have run before it, or else it fails, or with SkipsAlone skips itself.
	Needs      string
	SkipsAlone bool

	// It fails on every Period-toy run, and on all runs after RedAfter. 0 is never.
	Period, RedAfter int
	// With a site in Leaks it leaves something that fails its next run: in TMPDIR, or else outside, where with SelfCleaning that run clears it.
	Leaks                []int
	InTemp, SelfCleaning bool

	Runs   int
	Leaked bool
}

func (t *modelTest) unsound() bool {
	return t.Period > 0 || t.RedAfter > 0 || (len(t.Leaks) > 0 && !t.InTemp)
}

func randomModel(random *rand.Rand) model {
	m := model{Sites: 2 + random.IntN(9), EndCheck: random.IntN(8) == 0, RunsToEnd: random.IntN(3) == 0}
	var sites []int
	for site := range m.Sites {
		sites = append(sites, site+1)
	}
	some := func(of []int, chance float64) []int {
		return slices.DeleteFunc(slices.Clone(of), func(int) bool { return random.Float64() >= chance })
	}
	// Some suites are strong, so that many runs have only the faults between them and exit 0.
	strength := []float64{0.3, 0.6, 0.9}[random.IntN(3)]
	for i := range 1 + random.IntN(5) {
		t := &modelTest{ID: fmt.Sprint("T", i), Hermetic: random.IntN(2) == 0, Reaches: some(sites, 0.8)}
		t.Kills, t.Hangs = some(t.Reaches, strength), some(t.Reaches, 0.05)
		t.Kills = slices.DeleteFunc(t.Kills, func(site int) bool { return slices.Contains(t.Hangs, site) })
		switch random.IntN(9) {
		case 0, 1:
			t.Period = 2 + random.IntN(7)
		case 2:
			t.RedAfter = 1 + random.IntN(20)
		case 3, 4:
			t.Leaks, t.InTemp, t.SelfCleaning = some(t.Reaches, 0.4), random.IntN(3) == 0, random.IntN(2) == 0
			t.Hermetic = t.InTemp
		case 5:
			if i > 0 {
				t.Needs, t.SkipsAlone = m.Tests[random.IntN(i)].ID, random.IntN(2) == 0
			}
		case 6:
			t.Notices = slices.DeleteFunc(some(sites, 0.5), func(site int) bool { return slices.Contains(t.Reaches, site) })
		}
		m.Tests = append(m.Tests, t)
	}
	return m
}

func (m model) test(id string) *modelTest {
	return m.Tests[slices.IndexFunc(m.Tests, func(t *modelTest) bool { return t.ID == id })]
}

// run plays some tests with a site switched on, or with 0 for none.
func (m model) run(ids []string, site int) protocol.Result {
	result := protocol.Result{Status: protocol.Passed, Loaded: true}
	infected := false
	for _, id := range ids {
		t := m.test(id)
		t.Runs++
		leftover := filepath.Join(os.TempDir(), id)
		_, absent := os.Stat(leftover)
		polluted := t.Leaked || absent == nil
		t.Leaked = t.Leaked && !t.SelfCleaning
		alone := t.Needs != "" && !slices.Contains(result.Ran, t.Needs)
		switch {
		case alone && t.SkipsAlone:
			result.Ran, result.Skipped, result.Test = append(result.Ran, id), append(result.Skipped, id), id
			continue
		case alone || polluted || (t.Period > 0 && t.Runs%t.Period == 0) || (t.RedAfter > 0 && t.Runs > t.RedAfter):
			result.Status = protocol.Failed
		case slices.Contains(t.Hangs, site):
			return protocol.Result{Status: protocol.Aborted, Test: id, Ran: result.Ran}
		case slices.Contains(t.Kills, site) || (infected && slices.Contains(t.Notices, site)):
			result.Status = protocol.Failed
		}
		if !polluted && slices.Contains(t.Leaks, site) {
			if t.Leaked = !t.InTemp; t.InTemp {
				_ = os.WriteFile(leftover, nil, 0o644)
			}
		}
		infected = infected || slices.Contains(t.Reaches, site)
		if result.Ran, result.Test = append(result.Ran, id), id; result.Status != protocol.Passed {
			return result
		}
	}
	if m.EndCheck && len(result.Ran) < len(m.Tests) {
		result.Status, result.Teardown = protocol.Failed, true
	}
	return result
}

func serveModel(file string) {
	conn := protocol.NewConn(os.Stdin, os.Stdout)
	var built protocol.Build
	for {
		request, err := conn.Receive()
		if err != nil || request.Type == protocol.TypeShutdown {
			return
		}
		withModel(file, func(m model) {
			switch request.Type {
			case protocol.TypeHello:
				_ = conn.Send(protocol.TypeReady, protocol.Ready{Version: protocol.Version})
			case protocol.TypePrepare:
				_ = conn.Send(protocol.TypePrepared, nil)
			case protocol.TypeSites:
				var found protocol.Sites
				for at := range m.Sites {
					found.Sites = append(found.Sites, protocol.Site{File: "source.model", Start: at, End: at + 1, Spell: "literal"})
				}
				_ = conn.Send(protocol.TypeSites, found)
			case protocol.TypeBuild:
				built = decoded[protocol.Build](request)
				_ = conn.Send(protocol.TypeBuilt, nil)
			case protocol.TypeBaseline:
				m.baseline(conn)
			case protocol.TypeCast:
				cast, site := decoded[protocol.Cast](request), 0
				if !cast.Control {
					site = built.Sites[cast.Site.Key-1].End
				}
				_ = conn.Send(protocol.TypeRunning, nil)
				_ = conn.Send(protocol.TypeCast, m.run(cast.Tests, site))
			}
		})
	}
}

func (m model) baseline(conn *protocol.Conn) {
	_ = conn.Send(protocol.TypeSuite, protocol.Suite{ID: "suite", RunsToEnd: m.RunsToEnd})
	for _, t := range m.Tests {
		status := protocol.Passed
		if t.Runs++; (t.Period > 0 && t.Runs%t.Period == 0) || (t.RedAfter > 0 && t.Runs > t.RedAfter) {
			status = protocol.Failed
		}
		_ = conn.Send(protocol.TypeTest, protocol.Test{ID: t.ID, Suite: "suite", Status: status, Reached: t.Reaches, Hermetic: t.Hermetic})
	}
	_ = conn.Send(protocol.TypeBaseline, nil)
}

// withModel lets one worker at a time read and change the model.
func withModel(path string, use func(model)) {
	var m model
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err == nil {
		defer file.Close()
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	if err != nil || json.NewDecoder(file).Decode(&m) != nil {
		panic(fmt.Sprint("cannot read the model: ", err))
	}
	use(m)
	changed, _ := json.Marshal(m)
	if _, err := file.WriteAt(changed, 0); err != nil {
		panic(err)
	}
}
