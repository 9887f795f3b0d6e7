package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/gittest"
)

// These check lower bounds only, which no busy machine can break.

func TestEachStageIsChargedItsOwnTime(t *testing.T) {
	toy := newToyProject(t)
	toy.repo.Write(gittest.Files{"toy.mod": "sites1=naps build1=naps baseline1=naps", "a.toy": "fn A arm:a", "a_test.toy": "test T a=naps"})
	spent, least := engine.Run(t.Context(), toy.request(nil, word{}), toys, nil).Timing, nap.Milliseconds()
	if spent.Prepare < 2*least || min(spent.Baseline, spent.Cast, spent.Workers["survived"]) < least || spent.Total < spent.Stages() {
		t.Errorf("%+v", spent)
	}
}

func TestADeadlineGrowsWithTheTimeThatTheTestsTakeNow(t *testing.T) {
	toy := newToyProject(t)
	toy.repo.Write(gittest.Files{".kalku.toml": "run.timeout_floor_ms = 50", "a.toy": "fn A arm:a", "a_test.toy": "test T a=aborted control=naps"})
	why := engine.Run(t.Context(), toy.request(nil, word{}), toys, nil).Wekufe[0].Why
	if limit, _ := time.ParseDuration(strings.TrimSuffix(why[strings.LastIndex(why, " ")+1:], ".")); limit < 2*nap {
		t.Error(why)
	}
}
