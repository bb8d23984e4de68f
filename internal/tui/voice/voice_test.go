package voice

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"kilogo/internal/programs"
	"kilogo/internal/subtree"
	"kilogo/internal/testenv"
)

func TestOnlyProseIsSpoken(t *testing.T) {
	const reply = "# Plan\nCall `wait_for()`, *then*\nsee [the guide](https://example.org) &amp; https://example.org/x\n\n" +
		"- one\n  ~~~\n  code\n  ~~~\n- two\n\n<div>markup</div>\n\n    indented code\n\n| a | b |\n|---|---|\n\n!-!SET self VOLUME [[volm 0]] \x01 end\n\n```go\nnever closed"
	want := "Plan|Call wait_for(), then see the guide &|one|two|a|b|-!SET self VOLUME volm 0 end|"
	if got := strings.ReplaceAll(spoken(reply), "\n\n", "|"); got != want {
		t.Errorf("got %q", got)
	}
}

func TestFailuresNameTheNextStep(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it expects the devices and programs of Linux")
	}
	dir := subtree.Real(t.TempDir())
	for _, name := range []string{"ffmpeg", "espeak-ng"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho no device >&2; exit 1"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	machine := Machine{programs.Outside{Getenv: func(name string) string { return map[string]string{"PATH": dir}[name] }}}
	if _, err := machine.Record(t.Context(), nil, nil); err == nil || !strings.Contains(err.Error(), "(pulse: no device; alsa: no device); connect a microphone") {
		t.Errorf("got %v", err)
	}
	if err := machine.Speak(t.Context(), "Hello"); err == nil || !strings.Contains(err.Error(), "no device") {
		t.Errorf("got %v", err)
	}
	// What the agent could have written is as good as missing.
	machine.Writable = subtree.Set{dir}
	if _, err := machine.Record(t.Context(), nil, nil); !errors.Is(err, exec.ErrNotFound) || !strings.Contains(err.Error(), "apt install ffmpeg") {
		t.Errorf("got %v", err)
	}
	if err := machine.Speak(t.Context(), "Hello"); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestARecordingEndsByItselfAndIsKept(t *testing.T) {
	testenv.Need(t, runtime.GOOS == "linux", "the devices of Linux")
	dir := subtree.Real(t.TempDir())
	testenv.Must(t, os.WriteFile(filepath.Join(dir, "ffmpeg"), []byte("#!/bin/sh\necho \"$@\""), 0o755))
	machine := Machine{programs.Outside{Getenv: func(name string) string { return map[string]string{"PATH": dir}[name] }}}
	if heard, err := machine.Record(t.Context(), nil, func() {}); !strings.Contains(string(heard), " -t 300 ") {
		t.Errorf("got %q, %v", heard, err)
	}
}
