// Package server_test drives `kilogo serve` over HTTP.
package server_test

import (
	"fmt"
	"os"
	"testing"

	"kilogo/e2e/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// start returns a rig with a scripted model, its server, and the path of a new session.
func start(t *testing.T, script, config string) (r *rig.Rig, s *rig.Server, session string) {
	t.Helper()
	t.Parallel()
	r = rig.New(t)
	if r.Script(script); config != "" {
		r.Config(config)
	}
	s = r.Serve()
	return r, s, s.NewSession()
}

func say(text string) string { return fmt.Sprintf(`{"parts": [{"type": "text", "text": %q}]}`, text) }

func shell(line string) string { return fmt.Sprintf(`{"command": %q}`, line) }
