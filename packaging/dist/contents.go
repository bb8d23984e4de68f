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

// compiled builds the program into dir, beside the files that must go wherever it does, and returns them all.
func (t target) compiled(dir string) (tree, error) {
	licenses, err := thirdPartyLicenses(t)
	if err != nil {
		return nil, err
	}
	files := tree{
		"THIRD_PARTY_LICENSES": {content: licenses},
		"BUILD.txt":            {content: fmt.Appendf(nil, "kilogo %s for %s, %s.\n", cli.Version, t, t.note())},
	}
	program := filepath.Join(dir, t.program())
	if err := errors.Join(t.build(program), files.write(dir)); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(program)
	files[t.program()] = file{content: binary, executable: true}
	return files, err
}

// addManual adds the pages and completions of an archive. The package rearranges the same files.
func (t tree) addManual(platform target, date time.Time) error {
	sources := []string{"LICENSE", "README.md", "CHANGELOG.md", "SECURITY.md", "docs"}
	if platform.os == "linux" {
		sources = append(sources, "packaging/apparmor")
	}
	for _, source := range sources {
		if err := t.copy(source); err != nil {
			return err
		}
	}
	root := cli.Commands()
	var bash, zsh, fish, powerShell bytes.Buffer
	err := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh),
		root.GenFishCompletion(&fish, true), root.GenPowerShellCompletionWithDesc(&powerShell))
	for name, script := range map[string]*bytes.Buffer{"kilogo.bash": &bash, "_kilogo": &zsh, "kilogo.fish": &fish, "kilogo.ps1": &powerShell} {
		t["completions/"+name] = file{content: script.Bytes()}
	}
	if platform.os != "windows" {
		for name, page := range manual.ManPages(root, date) {
			t["man/"+name] = file{content: []byte(page)}
		}
	}
	return err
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
