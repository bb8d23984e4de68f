package rig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"kilogo/internal/llmtest"
)

// Scripts runs the testscript files in dir. Each starts in a project folder that holds its files,
// with kilogo on PATH and a scratch $HOME beside it. The command `fakemodel FILE` plays FILE, with
// $WORK and $HOME filled in, as Rig.Script does, and sets $MODEL_URL.
func Scripts(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			base, err := os.MkdirTemp("", "kilogo-script-")
			if err != nil {
				return err
			}
			env.Defer(func() { makeRemovable(base); os.RemoveAll(base) })
			env.Defer(func() {
				if err := leftovers(base); err != nil {
					env.T().Fatal(err)
				}
			})
			env.Values[testKey{}] = env.T()
			vars, err := prepare(base)
			env.Vars = append(env.Vars, vars...)
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"fakemodel": fakeModel, "unwarned": unwarned},
	})
}

type testKey struct{}

func fakeModel(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: fakemodel FILE")
	}
	steps, err := llmtest.Parse(fillIn(ts, ts.ReadFile(args[0])))
	ts.Check(err)
	server, err := llmtest.Start(llmtest.Options{Steps: steps})
	ts.Check(err)
	ts.Defer(func() {
		if err := server.Close(); err != nil {
			ts.Value(testKey{}).(testscript.T).Fatal(err) // ts.Fatalf would panic this late
		}
	})
	ts.Setenv("MODEL_URL", server.URL)
	ts.Check(useModel(ts.Getenv("HOME"), server.URL))
}

// unwarned fails if the last program gave a warning, other than the one that depends on the machine.
func unwarned(ts *testscript.TestScript, _ bool, _ []string) {
	if strings.Contains(strings.ReplaceAll(ts.ReadFile("stderr"), "warning: the sandbox runs in reduced mode", ""), "warning") {
		ts.Fatalf("there was a warning")
	}
}

func fillIn(ts *testscript.TestScript, script string) string {
	return strings.NewReplacer("$WORK", ts.Getenv("WORK"), "$HOME", ts.Getenv("HOME")).Replace(script)
}
