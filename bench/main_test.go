// Package bench measures the real binary against a scripted model. Each benchmark fails unless its
// task was really done. docs/testing.md has the commands and the results.
package bench

import (
	"os"
	"testing"

	"kilogo/e2e/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
