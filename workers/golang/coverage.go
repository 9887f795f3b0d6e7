package golang

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/effects"
	"github.com/kalku/action/workers/golang/suite"
)

// suiteData and testData are what a cast needs of the baseline beyond the protocol's own fields.
type suiteData struct {
	// Runs counts how often each site ran, by key.
	Runs map[int]uint64 `json:"runs,omitempty"`
}

type testData struct {
	Effects effects.Effects `json:"effects,omitempty"`
	Access  suite.Access    `json:"access,omitempty"`
	// Env and Skips are as in shm.Entry.
	Env   uint32 `json:"env,omitempty"`
	Skips uint32 `json:"skips,omitempty"`
	// NeedsPlainBuild says that it passes only without the schema, as one that counts allocations may.
	NeedsPlainBuild bool `json:"needs_plain_build,omitempty"`
}

// coverage is what the baseline showed, rebuilt from the messages that kalku hands back.
type coverage struct {
	suites map[string]*coveredSuite
	tests  map[string]*coveredTest
	// runs counts how often each site ran in all suites, by key.
	runs map[int]uint64
	// err is the first fault in those messages. They get no reply, so the reply to adopt reports it.
	err error
}

type coveredSuite struct {
	*builtSuite
	// reached holds the sorted keys that all its tests can see.
	reached []int
	// unrecordable says that the compiler refused its build that records calls.
	unrecordable bool
}

type coveredTest struct {
	testData
	id, name string
	ms       float64
	suite    *coveredSuite
	// infections holds the sorted keys of the wekufe that might have acted otherwise than the original.
	infections []int
}

func newCoverage() *coverage {
	return &coverage{suites: map[string]*coveredSuite{}, tests: map[string]*coveredTest{}, runs: map[int]uint64{}}
}

// add takes a suite or a test message.
func (c *coverage) add(p *plan, message protocol.Message) {
	if message.Type == protocol.TypeSuite {
		c.err = cmp.Or(c.err, c.addSuite(p, message))
	} else {
		c.err = cmp.Or(c.err, c.addTest(message))
	}
}

func (c *coverage) addSuite(p *plan, message protocol.Message) error {
	var sent protocol.Suite
	if err := message.Decode(&sent); err != nil {
		return err
	}
	i := slices.IndexFunc(p.Suites, func(s *builtSuite) bool { return s.ID == sent.ID })
	var data suiteData
	if err := json.Unmarshal(sent.Data, &data); err != nil || i < 0 {
		return fmt.Errorf("the suite %q is not of this build", sent.ID)
	}
	for key, runs := range data.Runs {
		c.runs[key] += runs
	}
	c.suites[sent.ID] = &coveredSuite{builtSuite: p.Suites[i], reached: slices.Sorted(slices.Values(sent.Reached))}
	return nil
}

func (c *coverage) addTest(message protocol.Message) error {
	var sent protocol.Test
	if err := message.Decode(&sent); err != nil {
		return err
	}
	test := &coveredTest{id: sent.ID, name: sent.Name, ms: sent.MS, suite: c.suites[sent.Suite]}
	if err := json.Unmarshal(sent.Data, &test.testData); err != nil || test.suite == nil {
		return fmt.Errorf("the test %q is not of this build", sent.ID)
	}
	inert := slices.Sorted(slices.Values(sent.Inert))
	test.infections = slices.DeleteFunc(slices.Sorted(slices.Values(sent.Reached)), func(key int) bool { return has(inert, key) })
	c.tests[sent.ID] = test
	return nil
}

func (t *coveredTest) infectedBy(key int) bool {
	return has(t.infections, key) || has(t.suite.reached, key)
}

func has(sorted []int, key int) bool {
	_, found := slices.BinarySearch(sorted, key)
	return found
}
