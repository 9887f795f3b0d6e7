//go:build linux

package bot_test

import (
	"fmt"
	"strconv"
)

type files = map[string]string

// project is on main. Its setup command stands in for installing, so no test needs a real registry.
var project = files{
	"pyproject.toml": "[project]\nname = \"shop\"\nversion = \"1\"\n",
	".kalku.toml":    withSetup("true"),
}

func withSetup(command string) string {
	return fmt.Sprintf("[run]\nspells = [\"compare\"]\nsetup = %s\n", strconv.Quote(command))
}

const (
	gate = `def allow(count, limit):
    return count >= limit
`
	weakTest = `import unittest

from gate import allow


class GateTest(unittest.TestCase):
    def test_far_above(self):
        self.assertTrue(allow(9, 3))
`
	strongTest = weakTest + `
    def test_at_the_limit(self):
        self.assertTrue(allow(3, 3))
`
	// hangingTest never ends once allow is changed.
	hangingTest = `import time
import unittest

from gate import allow, first


class GateTest(unittest.TestCase):
    def test_first(self):
        self.assertTrue(first(1, 1))

    def test_allow(self):
        if not allow(3, 3):
            time.sleep(3000)
`
)

var (
	// weaklyTested has one survivor, on line 2 of gate.py.
	weaklyTested = files{"gate.py": gate, "test_gate.py": weakTest}
	wellTested   = files{"gate.py": gate, "test_gate.py": strongTest}
	onlyProse    = files{"README.md": "A shop.\n"}
)
