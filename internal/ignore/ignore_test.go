package ignore

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

func TestAgreesWithGit(t *testing.T) {
	git := testenv.Program(t, "git")
	paths := []string{
		"a.log", "keep.log", "#x", "!x", "sp ", "a/b.log", "a/b/c/d.txt", "a/d.txt", "a/x/b/y", "b/a/d.txt",
		"build/out", "src/build", "doc/a.md", "doc/sub/a.md", "f1", "fx", "{a,b}", "[x]", "é.txt",
	}
	root := t.TempDir()
	write := func(path, text string) {
		t.Helper()
		path = filepath.Join(root, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run := func(args ...string) []string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), git, args...)
		cmd.Dir, cmd.Env = root, []string{"HOME=" + root, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Split(string(out), "\x00")
	}
	for _, path := range paths {
		write(path, "")
	}
	run("init", "-q")
	const nested = "!b.log\n/x\n"
	write("a/.gitignore", nested)
	for _, text := range []string{
		"*.log\n!keep.log", "\ufeff*.log\r\nbuild/\r\n", "/a", "a/", "a/**", "a/**\n!a/d.txt", "**/d.txt", "a/**/d.txt",
		"doc/*.md", "f[0-9]", "f[!0-9]", "#x", `\#x`, `\!x`, `sp\ `, "f1  ", "{a,b}", `\[x]`, "[", "*\n!*/\n!*.md",
		"a\n!a/d.txt", "**", "/**/b", "*/d.txt", "é*", "**/b/**", "f?",
	} {
		write(".gitignore", text)
		ignored := run("ls-files", "-oiz", "--exclude-standard")
		list := Parse([]byte(text)).Nest("a", []byte(nested))
		for _, path := range paths {
			if got, want := list.Covers(path, false), slices.Contains(ignored, path); got != want {
				t.Errorf("list %q covers %q: %v, git says %v", text, path, got, want)
			}
		}
	}
}

func TestKiloList(t *testing.T) {
	for _, text := range []string{"Key/\n", "\xff\xfeK\x00e\x00y\x00/\x00\r\x00\n\x00", "Key/\r!.kilocodeignore"} {
		list := ParseKilo([]byte(text))
		for path, want := range map[string]bool{"key/a": true, "x/KEY/a": true, KiloFile: true, "key": false, "keys/a": false} {
			if got := list.Covers(path, false); got != want {
				t.Errorf("list %q covers %q: %v", text, path, got)
			}
		}
	}
}

func TestKiloListHoldsHoweverAnAccentIsStored(t *testing.T) {
	for _, names := range [][2]string{{"caf\u00e9", "cafe\u0301"}, {"CAFE\u0301", "caf\u00e9"}} {
		if list := ParseKilo([]byte(names[0] + "/")); !list.Covers(names[1]+"/a", false) || list.Covers("cafe/a", false) {
			t.Errorf("%+q does not cover just %+q", names[0], names[1])
		}
	}
}

func TestHostilePatternFinishes(t *testing.T) {
	list := Parse([]byte(strings.Repeat("**/a/", 60) + "b/*"))
	if list.Covers(strings.Repeat("a/", 200)+"c", false) {
		t.Error("matched")
	}
}

func TestEnvFile(t *testing.T) {
	for name, want := range map[string]bool{
		".env": true, ".env.local": true, ".ENV.Production": true, "prod.env": true, "DB.local.ENV": true,
		"sample.env": false, "app.example.env": false, "jest.env.js": false, "venv": false,
		".env.example": false, ".env.local.sample": false, ".envrc": false, "env": false, ".environment": false,
	} {
		if EnvFile(name) != want {
			t.Errorf("EnvFile(%q) = %v", name, !want)
		}
	}
}
