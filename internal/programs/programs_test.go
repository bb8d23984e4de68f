//go:build unix

package programs

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"kilogo/internal/subtree"
)

func TestFind(t *testing.T) {
	first, second := subtree.Real(t.TempDir()), subtree.Real(t.TempDir())
	for path, mode := range map[string]os.FileMode{first + "/plain": 0o644, first + "/b": 0o755, second + "/a": 0o755, second + "/b": 0o755} {
		if err := os.WriteFile(path, nil, mode); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(second)
	for _, c := range []struct{ name, path, commands, refused, want string }{
		{"the better alternative wins over the earlier folder", first + ":" + second, "a b", "", second + "/a"},
		{"a file that cannot be run is passed over", first, "plain b", "", first + "/b"},
		{"relative entries of PATH are not searched", ".::" + first, "a", "", ""},
		{"a variable names the folder", "", "$APPS/a", "", second + "/a"},
		{"an unset variable does not mean the root", "", "$UNSET" + second + "/a", "", ""},
		{"a refused folder is passed over", first + ":" + second, "b", first, second + "/b"},
	} {
		getenv := func(name string) string { return map[string]string{"PATH": c.path, "APPS": second}[name] }
		program := Program{Name: "Tool", For: "drawing", Commands: strings.Fields(c.commands), Install: Install{Anywhere: "get tool"}}
		got, err := Outside{Getenv: getenv, Writable: subtree.Set{c.refused}}.Find(program)
		if got != c.want {
			t.Errorf("%s: found %q, want %q", c.name, got, c.want)
		}
		const advice = "drawing needs Tool, which was not found; install it with: get tool"
		if c.want == "" && (!errors.Is(err, exec.ErrNotFound) || err.Error() != advice) {
			t.Errorf("%s: the error is %v", c.name, err)
		}
	}
}

func TestAProxyOfRustupCountsOnlyWithItsComponent(t *testing.T) {
	home := t.TempDir()
	bin, toolchain := home+"/.cargo/bin", home+"/.rustup/toolchains/stable/bin"
	if err := errors.Join(
		os.MkdirAll(bin, 0o755), os.MkdirAll(toolchain, 0o755), os.WriteFile(bin+"/rustup", nil, 0o755), os.WriteFile(toolchain+"/rustfmt", nil, 0o755),
		os.Symlink("rustup", bin+"/rustfmt"), os.Symlink("rustup", bin+"/rust-analyzer"), os.Link(bin+"/rustup", bin+"/cargo-miri"),
	); err != nil {
		t.Fatal(err)
	}
	getenv := func(name string) string { return map[string]string{"PATH": bin, "HOME": home}[name] }
	for name, installed := range map[string]bool{"rustfmt": true, "rust-analyzer": false, "cargo-miri": false} {
		if path, err := (Program{Commands: []string{name}}).Find(getenv); (err == nil) != installed {
			t.Errorf("%s: found %q, %v", name, path, err)
		}
	}
}
