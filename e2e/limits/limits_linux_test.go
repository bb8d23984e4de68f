// Package limits_test feeds the real binary an input past each limit of docs/limits.md, under a cap
// on memory and time.
package limits_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
	"kilogo/internal/lsp/lsptest"
	"kilogo/internal/testenv"
)

const (
	kib, mib, gib = 1 << 10, 1 << 20, 1 << 30
	// memoryCap holds for each process. A sparse file of huge bytes cannot be read whole under it.
	memoryCap, huge = gib, 8 * gib
)

// timeCap only ends a hang.
func timeCap() time.Duration {
	if *slow {
		return 65 * time.Minute
	}
	return 8 * time.Minute
}

func TestMain(m *testing.M) {
	lsptest.Main()
	os.Exit(rig.Main(m))
}

type (
	words = []string
	// maker puts an input in place.
	maker func(*testing.T, *rig.Rig)
)

// crossing is an input past a limit, and what must come of it.
type crossing struct {
	name   string
	given  []maker
	args   words                         // default: run go
	stdin  string                        // the name of a file
	model  []llmtest.Step                // their expectations are what the model must be told
	steps  func(*rig.Rig) []llmtest.Step // in place of model, if they name a path
	goesOn bool                          // the exit code is 0
	says   words                         // the cause and the next step, as the user gets them
}

func TestEachLimitHoldsUnderACap(t *testing.T) {
	tryAll(t, slices.Concat(ofSettings(), ofInstructions(), ofUsers(), ofTools(), ofServers(), ofIgnoreLists(), ofSubagents(), ofLanguageServers(), ofPDFs(), ofLists(), ofNames(), ofLargeFiles()))
}

func tryAll(t *testing.T, all []crossing) {
	t.Parallel()
	for _, c := range all {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.try(t)
		})
	}
}

func (c crossing) try(t *testing.T) {
	r := rig.New(t)
	if c.steps != nil {
		c.model = c.steps(r)
	}
	r.Script("", llmtest.Options{Steps: c.model, Lean: true})
	for _, give := range c.given {
		give(t, r)
	}
	if c.args == nil {
		c.args = words{"run", "go"}
	}
	ctx, cancel := context.WithTimeout(t.Context(), timeCap())
	defer cancel()
	cmd := capped(ctx, r, c.args...)
	if c.stdin != "" {
		input, err := os.Open(r.Path(c.stdin))
		testenv.Must(t, err)
		defer input.Close()
		cmd.Stdin = input
	}
	result := r.Finish(cmd)
	unsaid := func(text string) bool { return !strings.Contains(result.Stdout+result.Stderr, text) }
	// The runtime exits with 2 when it has no memory left, and a kill gives -1.
	if c.goesOn != (result.Code == 0) || result.Code == 2 || result.Code < 0 || slices.ContainsFunc(c.says, unsaid) {
		t.Errorf("want %q, got %s", c.says, result)
	}
}

func capped(ctx context.Context, r *rig.Rig, args ...string) *exec.Cmd {
	script := fmt.Sprintf(`ulimit -d %d && exec "$@"`, rig.Memory(memoryCap/kib))
	cmd := exec.CommandContext(ctx, "/bin/sh", append(words{"-c", script, "sh", rig.Binary()}, args...)...)
	cmd.Dir, cmd.Env = r.Dir, r.Env
	return cmd
}

func TestRequestsToTheServerHoldUnderACap(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("stall")
	repository(t, r)
	sparse("huge.txt", huge)(t, r)
	r.Write("a", "")
	copies("a", "a%d", 5000)(t, r)
	s := cappedServer(r)
	longHeader := s.Request("GET /session", "")
	longHeader.Header.Set("X-Filler", strings.Repeat("x", 100*kib))
	s.Send(longHeader).Is(431)
	longBody := s.Request("POST /session", strings.Repeat(" ", 49*mib))
	longBody.Header.Set("Expect", "100-continue")
	s.Send(longBody).Is(413, "over the limit", "send less")
	s.Call("POST /session", `{"metadata": `+strings.Repeat("[", mib)).Is(400, "depth")
	s.Call("POST /enhance-prompt", `{"text": "`+strings.Repeat("x", 65*kib)+`"}`).Is(400, "up to 64 KiB")
	s.Call("GET /file/content?path=huge.txt", "").Is(400, "up to 16 MiB")
	s.Call("GET /file/status", "").Is(400, "5000 files have changed; commit or ignore")

	session := "POST /session/" + s.Call("POST /session", "{}").ID()
	s.Call(session+"/prompt_async", goOn).Is(204)
	testenv.Must(t, r.Model.Await(t.Context(), 1))
	for range 100 {
		s.Call(session+"/prompt_async", goOn).Is(204)
	}
	s.Call(session+"/prompt_async", goOn).Is(409, "100 prompts wait")

	// A slow machine only takes longer, so this cannot fail by chance.
	s.Password = "wrong"
	began := time.Now()
	var guessers sync.WaitGroup
	for range 6 {
		guessers.Go(func() { s.Call("GET /session", "") })
	}
	if guessers.Wait(); time.Since(began) < 500*time.Millisecond {
		t.Errorf("six wrong passwords were answered within %v", time.Since(began))
	}
}

func given(makers ...maker) []maker { return makers }

func file(name, content string) maker {
	return func(_ *testing.T, r *rig.Rig) { r.Write(name, content) }
}

// filled is a file with unit n times between its start and end.
func filled(name, start, unit string, n int, end string) maker {
	return func(_ *testing.T, r *rig.Rig) { r.Write(name, start+strings.Repeat(unit, n)+end) }
}

// sparse is a file that looks like text at its start, and takes no room.
func sparse(name string, size int64) maker {
	return func(t *testing.T, r *rig.Rig) {
		r.Write(name, strings.Repeat("a line\n", 2000))
		grown(name, size)(t, r)
	}
}

func grown(name string, size int64) maker {
	return func(t *testing.T, r *rig.Rig) { testenv.Must(t, os.Truncate(r.Path(name), size)) }
}

func link(name, target string) maker {
	return func(t *testing.T, r *rig.Rig) { testenv.Must(t, os.Symlink(target, r.Path(name))) }
}

// copies gives an existing file n more names.
func copies(name, format string, n int) maker {
	return func(t *testing.T, r *rig.Rig) {
		for i := range n {
			testenv.Must(t, os.Link(r.Path(name), r.Path(fmt.Sprintf(format, i))))
		}
	}
}

func settings(json string) maker { return func(_ *testing.T, r *rig.Rig) { r.Config(json) } }

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// told is a model that must have been told each of texts, and ends the turn.
func told(texts ...string) []llmtest.Step { return []llmtest.Step{{Expect: texts, Say: "Noted."}} }

// calls is a model that calls a tool, and must be told each of texts.
func calls(tool, args string, texts ...string) []llmtest.Step {
	return append([]llmtest.Step{llmtest.Use(tool, args)}, told(texts...)...)
}
