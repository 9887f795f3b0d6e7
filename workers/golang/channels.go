package golang

import (
	"fmt"

	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/suite"
)

// channels is a set of the ways in which one test can leave state for another.
type channels uint32

const (
	memory channels = 1 << iota
	environment
	// files also stands for services, since those can read and write files.
	files
	// firstGroup is the first of the groups of variables that package effects tells apart.
	firstGroup

	// Code that changes memory in other ways could reach any variable, as through a function that it finds there.
	allMemory   = memory | (1<<effects.Groups-1)*firstGroup
	allChannels = allMemory | environment | files
)

// names is never nil, since the protocol takes an absent list for unknown.
func (c channels) names() []string {
	names := []string{}
	for i, name := range []string{"memory", "environment", "files"} {
		if c&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	for i := range effects.Groups {
		if c&(firstGroup<<i) != 0 {
			names = append(names, fmt.Sprint("v", i))
		}
	}
	return names
}

// channelsOf returns what code with these effects may both read and write.
func channelsOf(e effects.Effects) (c channels) {
	if e&(effects.Network|effects.Native) != 0 {
		return allChannels
	}
	for effect, channel := range map[effects.Effects]channels{effects.Memory: allMemory, effects.Environment: environment, effects.Files: files} {
		if e&effect != 0 {
			c |= channel
		}
	}
	return c
}

// sees returns what a test may read that another could have left.
func sees(e effects.Effects, access suite.Access) channels {
	c := channelsOf(e) | channels(e.Reads())*firstGroup
	if access&suite.Env != 0 {
		c |= environment
	}
	if access&suite.Files != 0 {
		c |= files
	}
	return c
}

// leaves returns what a test may leave for later tests.
func leaves(e effects.Effects, access suite.Access, changedEnv bool) channels {
	c := channelsOf(e) | channels(e.Writes())*firstGroup
	if changedEnv {
		c |= environment
	}
	if access&suite.Writes != 0 {
		c |= files
	}
	return c
}

// stateUse is what one test of a cast could take from the others and hand on.
type stateUse struct {
	// infected says that the wekufe might have acted otherwise than the original in this test.
	infected     bool
	sees, leaves channels
}

// spread returns the channels that may carry the wekufe's effect: those that an infected
// test leaves, and those left by any test that sees one of them.
func spread(uses []stateUse) (left channels) {
	for {
		before := left
		for _, use := range uses {
			if use.infected || use.sees&left != 0 {
				left |= use.leaves
			}
		}
		if left == before {
			return left
		}
	}
}
