package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const staticNotice = `This program is statically linked with the C library and the runtime of the compiler that built it.
The GNU C library is under the GNU Lesser General Public License, version 2.1 or later; its source and that
licence are at https://www.gnu.org/software/libc/. To link kilogo with another copy, build it from its source.
`

// thirdPartyLicenses returns the licences of all that is linked into the program for t.
func thirdPartyLicenses(t target) ([]byte, error) {
	const format = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}	{{.Dir}}	{{$.Dir}}{{end}}{{end}}`
	packages, err := t.goCommand("list", "-deps", "-f", format).Output()
	if err != nil {
		return nil, fmt.Errorf("list the dependencies: %w", err)
	}
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("find Go: %w", err)
	}
	root := strings.TrimSpace(string(goRoot))
	text, err := moduleLicenses("Go\t" + root + "\t" + root + "\n" + string(packages))
	if err != nil {
		return nil, err
	}
	web, err := readGzip("internal/webapp/dist/licenses.txt.gz")
	if err != nil {
		return nil, err
	}
	text = append(text, section("The web app's libraries", web)...)
	if t.cc != "" && t.os != "darwin" {
		text = append(text, section("The C library", []byte(staticNotice))...)
	}
	return text, nil
}

// moduleLicenses reads lines of a module's name, its folder and one of its packages' folders. Code
// that a module took from elsewhere has its licence between the two.
func moduleLicenses(packages string) ([]byte, error) {
	files := map[string]string{} // by heading
	for line := range strings.Lines(packages) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 3 {
			continue
		}
		module, top, found := fields[0], fields[1], false
		for dir := fields[2]; strings.HasPrefix(dir, top); dir = filepath.Dir(dir) {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if path := filepath.Join(dir, entry.Name()); !entry.IsDir() && isLicense(entry.Name()) {
					files[module+": "+filepath.ToSlash(path[len(top)+1:])], found = path, true
				}
			}
		}
		if !found {
			return nil, fmt.Errorf("%s has no licence file in %s, so it cannot be shipped", module, top)
		}
	}
	var text []byte
	for _, heading := range slices.Sorted(maps.Keys(files)) {
		content, err := os.ReadFile(files[heading])
		if err != nil {
			return nil, err
		}
		text = append(text, section(heading, content)...)
	}
	return text, nil
}

func isLicense(name string) bool {
	name = strings.ToUpper(name)
	starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return !strings.HasSuffix(name, ".GO") && (strings.Contains(name, "LICENSE") || slices.ContainsFunc([]string{"LICENCE", "COPYING", "NOTICE", "PATENTS"}, starts))
}

func section(heading string, content []byte) []byte {
	return fmt.Appendf(nil, "==== %s ====\n\n%s\n\n", heading, bytes.TrimSpace(content))
}

func readGzip(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return io.ReadAll(content)
}
