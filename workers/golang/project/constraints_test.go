package project

import "testing"

func TestWhyNotBuilt(t *testing.T) {
	target, err := parseTarget("linux|amd64|false|fast|race amd64.v1|go1.21 go1.22\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, header, detail, fix string }{
		{"a.go", "//go:build refunds", "//go:build refunds", `add "refunds" to go.tags in .kalku.toml`},
		{"a.go", "\uFEFF//go:build linux && (a || b && c)\r", "//go:build linux && (a || (b && c))", `add "a" to go.tags in .kalku.toml`},
		{"a.go", "// +build a,!fast", "//go:build a && !fast", `add "a" to go.tags and remove "fast" from go.tags in .kalku.toml`},
		{"a.go", "//go:build !race", "//go:build !race", `remove "-race" from go.build_flags in .kalku.toml`},
		{"a.go", "//go:build for_windows", "//go:build for_windows", `add "for_windows" to go.tags in .kalku.toml`},
		{"a.go", "//go:build windows && a", "//go:build windows && a", ""},
		{"a.go", "//go:build ignore", "//go:build ignore", ""},
		{"a.go", "//go:build go1.99", "//go:build go1.99", ""},
		{"a.go", "//go:build cgo", "it needs cgo", "install a C compiler and set CGO_ENABLED=1"},
		{"a.go", "package p\nimport \"C\"\n//", "it needs cgo", "install a C compiler and set CGO_ENABLED=1"},
		{"a_arm64.go", "//go:build a", "its name is for another platform than linux/amd64", ""},
		{"x/_a.go", "", "the go command ignores a file whose name starts with _", ""},
		{"_x/a.go", "", "go test ./... does not build this folder", ""},
	} {
		if detail, fix := target.WhyNotBuilt(c.name, []byte(c.header+"\n\npackage p\n")); detail != c.detail || fix != c.fix {
			t.Errorf("%s with %q: %q, %q", c.name, c.header, detail, fix)
		}
	}
}
