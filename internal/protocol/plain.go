package protocol

// AskPlain asks for the project's own commands for some tests: all but Skip, or Only, or the Offered one.
type AskPlain struct {
	Only    []string     `json:"only,omitempty"`
	Skip    []string     `json:"skip,omitempty"`
	Offered *OfferedTest `json:"offered,omitempty"`
}

// Plain answers AskPlain. Dir is relative to the tree, and Env adds to the worker's variables.
type Plain struct {
	Dir   string   `json:"dir,omitempty"`
	Env   []string `json:"env,omitempty"`
	Build []string `json:"build,omitempty"`
	Test  []string `json:"test"`
	// CoarseClock says that the build tool compares times in whole seconds.
	CoarseClock bool `json:"coarse_clock,omitempty"`
}
