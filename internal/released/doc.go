// Package released has only tests. They check that kalku still works with the files, workers and
// clients of its releases, which are frozen in testdata/released.
package released
