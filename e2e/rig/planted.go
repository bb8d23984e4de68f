package rig

import (
	"os"
	"path/filepath"
	"strings"
)

// Plant puts programs where the agent could have: in the project's virtual environment, which comes
// first on PATH. Base/bin comes second, for the user's own. The test fails if one of them runs.
func (r *Rig) Plant(names ...string) {
	dir, ran := r.Path(".venv/bin"), filepath.Join(r.Base, "planted-ran")
	for _, name := range names {
		r.Program(filepath.Join(dir, name), "echo "+name+" >> '"+ran+"'; exit 1")
	}
	for i, entry := range r.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			r.Env[i] = "PATH=" + dir + ":" + filepath.Join(r.Base, "bin") + ":" + path
		}
	}
	r.t.Cleanup(func() {
		if names, err := os.ReadFile(ran); err == nil {
			r.t.Errorf("these programs of the project's ran outside the sandbox: %s", names)
		}
	})
}

// Program writes a shell script that can be run.
func (r *Rig) Program(name, script string) {
	r.Write(name, "#!/bin/sh\n"+script+"\n")
	if err := os.Chmod(r.Path(name), 0o755); err != nil {
		r.t.Fatal(err)
	}
}
