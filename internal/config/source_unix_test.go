//go:build unix

package config

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestPipeIsRefusedWithoutWaiting(t *testing.T) {
	m := newMachine(t, files{projectFile: `{"agent": {"a": {"prompt": "{file:pipe}"}}}`})
	for _, name := range []string{"repo/pipe", "repo/.kilocodeignore"} {
		m.must(unix.Mkfifo(m.path(name), 0o600))
	}
	// A list that cannot be read hides every file.
	contains(t, warned(m.load()), "agent.a.prompt")
	m.must(os.Remove(m.path("repo/.kilocodeignore")))
	contains(t, m.loadError(), "pipe is not a regular file")
	m.must(os.Rename(m.path("repo/pipe"), m.path(projectFile)))
	contains(t, m.loadError(), "kilo.json is not a regular file")
}

func TestDanglingLinkIsNotTakenForNoFile(t *testing.T) {
	m := newMachine(t, nil)
	m.link(kiloFile, "moved/kilo.json")
	contains(t, m.loadError(), "does not exist")
}
