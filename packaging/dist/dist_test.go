package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kilogo/internal/testenv"
)

func TestArchivesUnpackAndRepeat(t *testing.T) {
	files, date := tree{"kilogo": {[]byte("program"), true}}, time.Unix(1_700_000_000, 0)
	for _, name := range strings.Fields("a b c d e f g h") {
		files["docs/"+name] = file{content: []byte(name)}
	}
	for name, encode := range map[string]func(string, time.Time) ([]byte, error){"tar": files.tarGz, "zip": files.zip} {
		archive, err := encode("top", date)
		testenv.Must(t, err)
		if again, _ := encode("top", date.In(time.FixedZone("", 3600))); !bytes.Equal(archive, again) {
			t.Errorf("two %s archives of the same files differ", name)
		}
		var unpacked fs.FS
		if name == "zip" {
			unpacked, err = zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
		} else {
			tar := exec.Command(testenv.Program(t, "tar"), "-xzf", "-")
			tar.Dir, tar.Stdin = t.TempDir(), bytes.NewReader(archive)
			unpacked, err = os.DirFS(tar.Dir), tar.Run()
		}
		testenv.Must(t, err)
		content, _ := fs.ReadFile(unpacked, "top/docs/h")
		if info, err := fs.Stat(unpacked, "top/kilogo"); err != nil || info.Mode()&0o100 == 0 || !info.ModTime().Equal(date) || string(content) != "h" {
			t.Errorf("%s: %v, %q, %v", name, info, content, err)
		}
	}
}

func TestTheCompilerDecidesOnTreeSitter(t *testing.T) {
	env := map[string]string{"CC_windows_arm64": "cross-cc", "CC_linux_arm64": "none"}
	for name, want := range map[string]string{"windows-arm64": "cross-cc", "windows-amd64": "", "linux-arm64": ""} {
		got, err := findTarget(name, func(variable string) string { return env[variable] })
		if err != nil || got.cc != want || strings.Contains(got.note(), "WITHOUT") != (want == "") {
			t.Errorf("%s: compiler %q, %s, %v", name, got.cc, got.note(), err)
		}
	}
	if _, err := findTarget("linux-x64", os.Getenv); err == nil || !strings.Contains(err.Error(), "linux-amd64") {
		t.Errorf("an unknown target gave %v", err)
	}
}

func TestEveryModuleNeedsALicense(t *testing.T) {
	dir := t.TempDir()
	testenv.Must(t, tree{
		"a/LICENSE": {content: []byte("terms of a")}, "a/taken/COPYING.txt": {content: []byte("terms of another")},
		"a/unused/LICENSE": {content: []byte("unwanted")}, "a/license.go": {content: []byte("unwanted")}, "b/b.go": {},
	}.write(dir))
	line := func(module, pkg string) string {
		return module + "\t" + filepath.Join(dir, module) + "\t" + filepath.Join(dir, module, pkg) + "\n"
	}
	text, err := moduleLicenses(line("a", "") + "\n" + line("a", "taken"))
	if want := "==== a: LICENSE ====\n\nterms of a\n\n==== a: taken/COPYING.txt ====\n\nterms of another\n\n"; err != nil || string(text) != want {
		t.Errorf("got %q, %v", text, err)
	}
	if _, err := moduleLicenses(line("b", "")); err == nil {
		t.Error("a module without a licence passed")
	}
}

func TestThePackageAddsTheProfileOnlyWhereAppArmorCanReadIt(t *testing.T) {
	for name, c := range map[string]struct {
		existing           tree
		installed, removed string
	}{
		"AppArmor 3":              {tree{"abi/3.0": {}}, "none", "none"},
		"AppArmor 4":              {tree{"abi/4.0": {}}, "/usr/share/kilogo/apparmor/kilogo", "none"},
		"the administrator's own": {tree{"abi/4.0": {}, "kilogo": {}}, "", ""},
	} {
		root := t.TempDir()
		testenv.Must(t, c.existing.write(filepath.Join(root, "etc/apparmor.d")))
		for _, step := range [][3]string{
			{"postinst", "configure", c.installed}, {"prerm", "upgrade", c.installed}, {"postinst", "configure", c.installed}, {"prerm", "remove", c.removed},
		} {
			script := exec.Command(testenv.Program(t, "sh"), "../debian/"+step[0], step[1])
			script.Env = append(os.Environ(), "DPKG_ROOT="+root)
			testenv.Must(t, script.Run())
			link, err := os.Readlink(filepath.Join(root, "etc/apparmor.d/kilogo"))
			if os.IsNotExist(err) {
				link = "none"
			}
			if link != step[2] {
				t.Errorf("%s: after %s %s the profile is %q, want %q", name, step[0], step[1], link, step[2])
			}
		}
	}
}
