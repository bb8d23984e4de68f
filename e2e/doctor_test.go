package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

func TestDoctor(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// Each program leaves a mark if it is run.
	bin := filepath.Join(r.Base, "bin")
	for _, name := range []string{"gopls", "ffmpeg", "gofmt"} {
		r.Write(filepath.Join(bin, name), "#!/bin/sh\n: >"+r.Path("ran")+"\n")
		if err := os.Chmod(filepath.Join(bin, name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	r.Program("bin/git", "") // which kilogo would not use
	r.Env = append(r.Env, "PATH="+r.Path("bin")+string(os.PathListSeparator)+bin)
	r.Run("doctor").OK("no provider is set up", `Language servers (off; "lsp": true`, "missing  git, for", "npm install -g pyright",
		"ok       FFmpeg", "ok       gopls, for checking .go files: "+bin, "ok       gofmt", "missing  prettier", "missing  a clipboard program")

	model := r.Script("say hello")
	r.Config(`{"lsp": {"pyright": {"disabled": true}, "own": {"command": ["own"]}}, "moddel": 1}`)
	report := r.Run("doctor").OK("the model is fake/model", "did you mean model?", "set its command and extensions").Stdout
	if _, err := os.Stat(r.Path("ran")); err == nil || len(model.Requests()) > 0 || strings.Contains(report, "pyright") || strings.Contains(report, rig.APIKey) {
		t.Errorf("it ran, contacted or showed too much:\n%s", report)
	}

	r.Run("run", "hi").OK()
	r.Run("doctor").OK("is sound")
	databases, _ := filepath.Glob(filepath.Join(r.Home, ".local/share/kilogo/*.db"))
	if len(databases) != 1 {
		t.Fatalf("the databases are %q", databases)
	}
	content := []byte(r.Read(databases[0]))
	copy(content[len(content)/2:], bytes.Repeat([]byte{0xff}, len(content)))
	r.Write(databases[0], string(content))
	r.Run("doctor").Fails("BROKEN", databases[0], "Formatters")

	r.Config(fmt.Sprintf(`{"browser": {"path": %q}}`, filepath.Join(bin, "ffmpeg")))
	r.Run("doctor").Fails("for the browser tool: " + bin)

	r.Config(`{"model": `)
	r.Run("doctor").Fails("kilogo.json:1:", "not checked until", "ok       FFmpeg")
}
