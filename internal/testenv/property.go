package testenv

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on the same cases in every run, so that a result repeats. To explore
// others, pass -rapid.seed or -rapid.checks.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}
