package process

import (
	"maps"
	"runtime"
	"time"
)

const (
	// sampleEvery spares the quick casts, which are most, any reading of threads.
	sampleEvery = 50 * time.Millisecond
	// maxStretch ends a cast at this many times its limit, however busy the machine.
	maxStretch = 50
)

// clock times a cast, less the time that other programs kept it off the cores.
type clock struct {
	began, sampled time.Time
	first, last    map[int]threadTime
}

func (c *clock) past(limit time.Duration, members map[int]int) bool {
	elapsed := time.Since(c.began)
	if elapsed < min(sampleEvery, limit) || time.Since(c.sampled) < sampleEvery {
		return false
	}
	c.sampled = time.Now()
	times := threadTimes(members)
	if c.last == nil {
		c.first, c.last = times, map[int]threadTime{}
	}
	maps.Copy(c.last, times)
	return elapsed-c.starved(elapsed) > limit || elapsed > maxStretch*limit
}

func (c *clock) starved(elapsed time.Duration) time.Duration {
	var ran, waited time.Duration
	for thread, now := range c.last {
		ran += now.ran - c.first[thread].ran
		waited += now.waited - c.first[thread].waited
	}
	// Threads that wait for each other's turn are not starved.
	return max(0, min(waited, elapsed-ran/time.Duration(runtime.GOMAXPROCS(0))))
}
