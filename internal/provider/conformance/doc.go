// Package conformance holds the tests that every model protocol must pass, and what is peculiar
// to each on the wire. It has no code of its own.
package conformance
