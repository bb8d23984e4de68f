package rig

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"kilogo/internal/testenv"
)

// Browse runs test/file of the npm package in dir, whose browser opens link, and returns its output.
// Some calls to a browser can wait for ever, so it ends the file after patience.
func (r *Rig) Browse(dir, file, link string, patience time.Duration) []byte {
	r.t.Helper()
	node, chromium := testenv.Program(r.t, "node"), testenv.Program(r.t, "chromium")
	_, err := os.Stat(filepath.Join(dir, "node_modules"))
	testenv.Need(r.t, err == nil, filepath.Base(dir)+"/node_modules, from `make packages`")

	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	calls := filepath.Join(r.t.TempDir(), "calls")
	var stderr bytes.Buffer
	test := exec.CommandContext(ctx, node, "--import", "tsx", "test/"+file)
	test.Dir, test.Stderr, test.WaitDelay = dir, &stderr, 10*time.Second
	test.Env = append(os.Environ(), "WEB_LINK="+link, "WEB_PROJECT="+r.Dir, "WEB_HOME="+r.Home, "WEB_CHROMIUM="+chromium,
		"DEBUG=pw:api", "DEBUG_FILE="+calls)
	output, err := test.Output()
	if err != nil {
		if ctx.Err() != nil {
			r.t.Errorf("%s did not end in %v", file, patience)
		}
		r.t.Fatalf("%s: %v\n%s%s\nThe last calls to the browser:\n%s", file, err, output, &stderr, Tail(calls))
	}
	return output
}

// Tail returns the last lines of a log, or why it cannot be read.
func Tail(log string) string {
	const shown = 40
	content, err := os.ReadFile(log)
	if err != nil {
		return err.Error()
	}
	lines := strings.SplitAfter(string(content), "\n")
	return strings.Join(lines[max(0, len(lines)-shown):], "")
}
