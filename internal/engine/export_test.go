package engine

import "time"

// EndWaitsAtOnce makes the optional waits run out at once, until the function it returns is called.
func EndWaitsAtOnce() (restore func()) {
	delay, search := retryDelay, killerSearch
	retryDelay, killerSearch = -time.Hour, -time.Hour
	return func() { retryDelay, killerSearch = delay, search }
}
