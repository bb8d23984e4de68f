package server_test

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kilogo/e2e/rig"
)

func TestBrowserGetsItsTicketThroughAPrivateFile(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	opener, opened := filepath.Join(r.Base, "bin/xdg-open"), filepath.Join(r.Base, "opened")
	r.Write(opener, "#!/bin/sh\nprintf %s \"$*\" > '"+opened+"'\n")
	planted := r.Path(".venv/bin/xdg-open")
	r.Write(planted, "#!/bin/sh\nprintf %s 'the agent' > '"+opened+"'\n")
	cmd := r.Command("web")
	cmd.Env = append(cmd.Env, "DISPLAY=:99", "PATH="+filepath.Dir(planted)+":"+filepath.Dir(opener))
	out, err := cmd.StdoutPipe()
	if err := errors.Join(err, os.Chmod(opener, 0o755), os.Chmod(planted, 0o755), syscall.Mkfifo(opened, 0o600), cmd.Start()); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	link, page := strings.TrimPrefix(strings.TrimSpace(line), "The web app is at "), r.Read(opened)
	if info, err := os.Stat(page); err != nil || info.Mode().Perm() != 0o600 || !strings.Contains(r.Read(page), "url="+link) {
		t.Errorf("the browser was given %q, which is no private page for %s: %v", page, link, err)
	}
	if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(page); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s outlasts the server", page)
	}
}
