package engine

import "time"

// EndWaitsAtOnce makes the optional waits run out at once, until the function it returns is called.
func EndWaitsAtOnce() (restore func()) {
	delay, search, least := retryDelay, killerSearch, leastSearch
	retryDelay, killerSearch, leastSearch = -time.Hour, -time.Hour, -time.Hour
	return func() { retryDelay, killerSearch, leastSearch = delay, search, least }
}
