package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEveryActionYMLIsCurrent(t *testing.T) {
	const root = "../../.."
	texts, err := files()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range texts {
		if got, err := os.ReadFile(filepath.Join(root, name)); string(got) != want {
			t.Errorf("%s is out of date (%v); run go generate ./internal/action", name, err)
		}
	}
	if variants, _ := filepath.Glob(root + "/*/action.yml"); len(variants) != len(texts)-1 {
		t.Errorf("not all of %v are generated", variants)
	}
}
