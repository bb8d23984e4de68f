package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"kilogo/internal/cli"
	"kilogo/packaging/manual"
)

// contents returns what the archive for t holds. The package rearranges the same files.
func contents(t target, program string, date time.Time) (tree, error) {
	binary, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	licenses, err := thirdPartyLicenses(t)
	if err != nil {
		return nil, err
	}
	files := tree{
		t.program():                {content: binary, executable: true},
		"THIRD-PARTY-LICENSES.txt": {content: licenses},
		"BUILD.txt":                {content: fmt.Appendf(nil, "kilogo %s for %s, %s.\n", cli.Version, t, t.note())},
	}
	sources := []string{"LICENSE", "README.md", "CHANGELOG.md", "SECURITY.md", "docs"}
	if t.os == "linux" {
		sources = append(sources, "packaging/apparmor")
	}
	for _, source := range sources {
		if err := files.copy(source); err != nil {
			return nil, err
		}
	}
	root := cli.Commands()
	var bash, zsh, fish, powerShell bytes.Buffer
	err = errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh),
		root.GenFishCompletion(&fish, true), root.GenPowerShellCompletionWithDesc(&powerShell))
	for name, script := range map[string]*bytes.Buffer{"kilogo.bash": &bash, "_kilogo": &zsh, "kilogo.fish": &fish, "kilogo.ps1": &powerShell} {
		files["completions/"+name] = file{content: script.Bytes()}
	}
	if t.os != "windows" {
		for name, page := range manual.ManPages(root, date) {
			files["man/"+name] = file{content: []byte(page)}
		}
	}
	return files, err
}

// copy adds a file or folder of the repository under its own path, so that links between pages hold.
func (t tree) copy(source string) error {
	return filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		t[filepath.ToSlash(path)] = file{content: content}
		return err
	})
}
