package protocol

// FindWitness asks for a call whose outcome differs with a wekufe, within MS milliseconds of searching.
type FindWitness struct {
	Site  Site     `json:"site"`
	Tests []string `json:"tests"`
	MS    float64  `json:"ms"`
	// Sealed is nil where arguments must not be varied.
	Sealed *Sealed `json:"sealed,omitempty"`
}

// Sealed is two ways to get a process that can neither change files nor use the network:
// a prefix for its command line, and a seccomp program for one that is already running.
type Sealed struct {
	Command []string `json:"command"`
	Filter  []byte   `json:"filter"`
}

// Witnessed answers FindWitness. Searched says that calls could be compared.
type Witnessed struct {
	Searched bool         `json:"searched,omitempty"`
	Found    *Witness     `json:"found,omitempty"`
	Offered  *OfferedTest `json:"offered,omitempty"`
	Tainted  bool         `json:"tainted,omitempty"`
}

// Witness is a call, with what it gives without the wekufe and with it.
type Witness struct {
	Call     string `json:"call"`
	Original string `json:"original"`
	Changed  string `json:"changed"`
	From     string `json:"from"`
	Test     string `json:"test"`
}

// Where a witness's arguments come from.
const (
	FromTests  = "tests"
	FromVaried = "varied"
)

// OfferedTest is a new test file that holds one test.
type OfferedTest struct {
	File string `json:"file"`
	Name string `json:"name"`
	Text string `json:"text"`
}
