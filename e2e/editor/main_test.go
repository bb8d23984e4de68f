// Package editor_test drives the server's routes for editors.
package editor_test

import (
	"os"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

type object = map[string]any

// prepare returns a rig with a scripted model and these files.
func prepare(t *testing.T, script, config string, files map[string]string) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	if r.Script(script); config != "" {
		r.Config(config)
	}
	for name, content := range files {
		r.Write(name, content)
	}
	return r
}

func say(text string) string {
	return rig.JSON(object{"parts": []object{{"type": "text", "text": text}}})
}

func holds(t testing.TB, r *rig.Rig, files map[string]string) {
	t.Helper()
	for name, want := range files {
		if got, err := os.ReadFile(r.Path(name)); string(got) != want || want == "" && err == nil {
			t.Fatalf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}

// sent checks that a request has each of texts, and lacks those that begin with "!".
func sent(t testing.TB, request string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if text, unwanted := strings.CutPrefix(text, "!"); strings.Contains(request, text) == unwanted {
			t.Errorf("%q is there: %v, in %.4000s", text, unwanted, request)
		}
	}
}
