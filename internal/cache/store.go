// Package cache keeps what a run learned, under keys made of content.
package cache

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Key names a value by all that it depends on.
type Key [sha256.Size]byte

// KeyOf makes a key of values that JSON can encode.
func KeyOf(parts ...any) Key {
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(parts); err != nil {
		panic(err)
	}
	return Key(sum.Sum(nil))
}

// Store is a folder of values. Runs may share it at any time: a value is replaced whole or not at all.
type Store struct {
	Dir string
	// MaxBytes bounds its size; the values unused for longest go first.
	MaxBytes int64
}

func (s Store) path(key Key) string { return filepath.Join(s.Dir, hex.EncodeToString(key[:])) }

// Load returns the value saved under key. A damaged one is dropped.
func Load[T any](s Store, key Key) (value T, found bool) {
	packed, err := os.ReadFile(s.path(key))
	if err != nil {
		return value, false
	}
	var loaded T
	if decode(packed, &loaded) != nil {
		_ = os.Remove(s.path(key))
		return value, false
	}
	_ = os.Chtimes(s.path(key), time.Now(), time.Now())
	return loaded, true
}

func decode(packed []byte, value any) error {
	unpacking, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	// Read to the end, where gzip checks its sum.
	plain, err := io.ReadAll(unpacking)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(plain)).Decode(value)
}

// Save puts a value under key.
func (s Store) Save(key Key, value any) error {
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(s.Dir, "draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	packing, _ := gzip.NewWriterLevel(draft, gzip.BestSpeed)
	// Readable by others: in the Action one user writes it and another archives it.
	if err := errors.Join(gob.NewEncoder(packing).Encode(value), packing.Close(), draft.Chmod(0o644), draft.Close()); err != nil {
		return err
	}
	defer s.trim()
	return os.Rename(draft.Name(), s.path(key))
}

func (s Store) trim() {
	entries, _ := os.ReadDir(s.Dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		if total += file.Size(); total > s.MaxBytes {
			_ = os.Remove(filepath.Join(s.Dir, file.Name()))
		}
	}
}
