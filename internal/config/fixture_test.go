package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const (
	kiloFile    = "home/.config/kilo/kilo.json"
	ownFile     = "home/.config/kilogo/kilogo.json"
	projectFile = "repo/kilo.json"
	managedFile = "etc/kilo.json"
)

type files map[string]string

// machine is a scratch home, a managed folder and a repository to work in.
type machine struct {
	testing.TB
	top  string
	opts Options
}

func newMachine(t testing.TB, content files, env ...string) *machine {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{TB: t, top: top}
	m.opts = Options{Dir: m.path("repo"), ManagedDir: m.path("etc"), Env: append([]string{"HOME=" + m.path("home")}, env...)}
	m.write(files{"repo/.git/HEAD": ""})
	m.write(content)
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.top, name) }

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) write(content files) {
	m.Helper()
	for name, text := range content {
		m.must(os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
		m.must(os.WriteFile(m.path(name), []byte(text), 0o644))
	}
}

func (m *machine) read(name string) string {
	m.Helper()
	data, err := os.ReadFile(m.path(name))
	m.must(err)
	return string(data)
}

func (m *machine) link(name, target string) {
	m.Helper()
	m.must(os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	m.must(os.Symlink(m.path(target), m.path(name)))
}

func (m *machine) load() *Config {
	m.Helper()
	cfg, err := Load(m.opts)
	m.must(err)
	return cfg
}

func (m *machine) dirs() Dirs {
	m.Helper()
	cfg, err := Locate(m.opts)
	m.must(err)
	return cfg.Dirs
}

func (m *machine) loadError() string {
	m.Helper()
	_, err := Load(m.opts)
	if err == nil {
		m.Fatal("the configuration loaded")
	}
	return err.Error()
}

func (m *machine) trust() {
	m.Helper()
	review, err := m.load().Review()
	m.must(err)
	m.must(review.Approve())
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func warned(cfg *Config) string { return strings.Join(cfg.Warnings, "\n") }
