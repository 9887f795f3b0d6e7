package cache_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kalku/action/internal/cache"
)

func save(t *testing.T, store cache.Store, name, value string) {
	t.Helper()
	if err := store.Save(cache.KeyOf(name), value); err != nil {
		t.Error(err)
	}
}

func TestNoDamageToAValueGoesUnnoticed(t *testing.T) {
	store := cache.Store{Dir: t.TempDir(), MaxBytes: 1 << 20}
	save(t, store, "a", "survived")
	files, _ := filepath.Glob(filepath.Join(store.Dir, "*"))
	whole, _ := os.ReadFile(files[0])
	for i := range whole {
		flipped := append([]byte{}, whole...)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			if err := os.WriteFile(files[0], damaged, 0o644); err != nil {
				t.Fatal(err)
			}
			if value, found := cache.Load[string](store, cache.KeyOf("a")); found && value != "survived" {
				t.Fatalf("damage at byte %d gave %q", i, value)
			}
		}
		if _, err := os.Stat(files[0]); err == nil {
			t.Fatalf("a value cut at byte %d was kept", i)
		}
	}
}

func TestTheValueUnusedForLongestGoesFirst(t *testing.T) {
	store := cache.Store{Dir: t.TempDir(), MaxBytes: 1 << 20}
	save(t, store, "used", "1")
	save(t, store, "unused", "2")
	files, _ := filepath.Glob(filepath.Join(store.Dir, "*"))
	for _, file := range files {
		if err := os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	one, _ := os.Stat(files[0])
	store.MaxBytes = 5 * one.Size() / 2
	cache.Load[string](store, cache.KeyOf("used"))
	save(t, store, "new", "3")
	for name, want := range map[string]bool{"used": true, "unused": false, "new": true} {
		if _, found := cache.Load[string](store, cache.KeyOf(name)); found != want {
			t.Errorf("%s: found is %v", name, found)
		}
	}
}

func TestRunsThatShareAStoreSeeOnlyWholeValues(t *testing.T) {
	store := cache.Store{Dir: t.TempDir(), MaxBytes: 1 << 30}
	var runs sync.WaitGroup
	for _, letter := range []string{"a", "b", "c"} {
		runs.Go(func() {
			for range 20 {
				save(t, store, "shared", strings.Repeat(letter, 1<<16))
				if value, found := cache.Load[string](store, cache.KeyOf("shared")); !found || value != strings.Repeat(value[:1], 1<<16) {
					t.Errorf("found is %v, with %d bytes", found, len(value))
				}
			}
		})
	}
	runs.Wait()
}
