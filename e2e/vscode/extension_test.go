//go:build e2e && linux

package vscode

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

const retry = `def delay(attempt):
    return 100 * attempt


def should_retry(status):
    return status >= 500


def attempts():
    return 3
`

func TestExtension(t *testing.T) {
	script, err := os.ReadFile(filepath.Join(extension, "test/extension.model"))
	if err != nil {
		t.Fatal(err)
	}
	drive(t, project(t, string(script)), "extension.test.ts")
}

// BenchmarkStart reports the times to activate and to a sidebar that takes a message, and the package's size.
func BenchmarkStart(b *testing.B) {
	var metrics map[string]float64
	for b.Loop() {
		if err := json.Unmarshal(drive(b, project(b, ""), "start.bench.ts"), &metrics); err != nil {
			b.Fatal(err)
		}
	}
	info, err := os.Stat(vsix(b))
	if err != nil {
		b.Fatal(err)
	}
	metrics["package-MB"] = float64(info.Size()) / 1e6
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}

func project(t testing.TB, script string) *rig.Rig {
	r := rig.New(t)
	r.Script(strings.ReplaceAll(script, "$BASE", r.Base))
	// It stands apart from the script, since the editor decides how often it asks.
	filler := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		if strings.Contains(string(body), "dummy-secret") {
			t.Errorf("autocomplete sent a secret file: %s", body)
		}
		var completion string
		if strings.Contains(string(body), `def jitter(limit):"`) {
			completion = " return limit / 2"
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}, "finish_reason": "stop"}]}`, completion)
	}))
	t.Cleanup(filler.Close)
	r.Config(fmt.Sprintf(`{
  "permission": {"edit": {"limits.py": "ask"}},
  "provider": {
    "fake": {"models": {"model": {"cost": {"input": 3, "output": 15}, "limit": {"context": 200000}}}},
    "mistral": {"options": {"baseURL": %q, "apiKey": "sk-dummy-filler-41c7"}, "models": {"codestral-latest": {}}}
  }
}`, filler.URL))
	r.Write("retry.py", retry)
	r.Write("limits.py", "LOW = 1\n\n\n# The most that a caller may ask for.\n\n\nHIGH = 10\n")
	r.Write("notes.txt", "first\n")
	r.Write("broken.json", "{\"retries\": }\n")
	r.Write(".env", "TOKEN=dummy-secret\n")
	r.Write(".gitignore", ".env\n")
	// A workspace must have no say in which program runs.
	r.Write(".vscode/settings.json", `{"kilogo.path": "/bin/false"}`)
	r.Write(filepath.Join(r.Base, "datasets/README"), "")
	r.Write(filepath.Join(r.Base, "second/second.txt"), "second\n")
	r.Write(filepath.Join(r.Base, "both.code-workspace"), `{"folders": [{"path": "project"}, {"path": "second"}]}`)
	r.Write(filepath.Join(r.Home, ".kilocode/cli/global/tasks/one/api_conversation_history.json"),
		`[{"role": "user", "content": "An old task", "ts": 1}, {"role": "assistant", "content": "Done.", "ts": 2}]`)
	r.Git("init")
	r.Git("add", ".")
	r.Git("commit", "-m", "Start")
	return r
}
