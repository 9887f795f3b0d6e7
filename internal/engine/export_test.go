package engine

import "time"

// LosePatience makes every optional wait run out at once, until the function it returns is called.
func LosePatience() (regain func()) {
	usual := patience
	patience = waits{refresh: usual.refresh, doubt: -time.Hour, apart: -time.Hour, advice: -time.Hour}
	return func() { patience = usual }
}
