// Package e2e tests the real binary, as users run it.
package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"kilogo/e2e/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func TestScripts(t *testing.T) {
	topics, err := filepath.Glob("testdata/*")
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range topics {
		if scripts, _ := filepath.Glob(filepath.Join(topic, "*.txtar")); len(scripts) > 0 {
			t.Run(filepath.Base(topic), func(t *testing.T) { rig.Scripts(t, topic) })
		}
	}
}
