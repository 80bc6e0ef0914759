// Package fuzz holds the fuzz targets that need only Rondo's exported API, and
// their corpora. "go run ./fuzz/all" fuzzes every target in the module, and
// "go run ./fuzz/strict" tests on CPUs that trap misaligned loads.
// See docs/testing.md.
package fuzz
