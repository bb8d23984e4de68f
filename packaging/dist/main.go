// Command dist builds the release files. The Makefile runs it from the top of the repository.
//
//	dist binary|deb|all [TARGET...]
package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kilogo/internal/cli"
)

const outputDir = "dist"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 || !slices.Contains([]string{"binary", "deb", "all"}, args[0]) {
		return errors.New("usage: dist binary|deb|all [TARGET...]")
	}
	goal, names := args[0], args[1:]
	if len(names) == 0 {
		names = platforms()
	}
	var targets []target
	for _, name := range names {
		t, err := findTarget(name, os.Getenv)
		if err != nil {
			return err
		}
		if goal == "deb" && t.os != "linux" {
			return fmt.Errorf("there is no .deb for %s; name a Linux target", t)
		}
		targets = append(targets, t)
	}
	made := tree{}
	for _, t := range targets {
		files, err := t.compiled(filepath.Join(outputDir, t.String()))
		if err == nil && goal != "binary" {
			err = pack(made, t, files, goal)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		fmt.Printf("%s: %s\n", filepath.Join(outputDir, t.String(), t.program()), t.note())
	}
	if goal == "all" {
		made["SHA256SUMS"] = checksums(made)
	}
	for _, name := range made.names() {
		fmt.Println(filepath.Join(outputDir, name))
	}
	return made.write(outputDir)
}

// pack adds the archive and the package for t to made.
func pack(made tree, t target, files tree, goal string) error {
	date, err := releaseDate()
	if err != nil {
		return err
	}
	if err := files.addManual(t, date); err != nil {
		return err
	}
	if goal == "all" {
		top := "kilogo-" + cli.Version + "-" + t.String()
		extension, encode := ".tar.gz", files.tarGz
		if t.os == "windows" {
			extension, encode = ".zip", files.zip
		}
		archive, err := encode(top, date)
		if err != nil {
			return err
		}
		made[top+extension] = file{content: archive}
	}
	if t.os != "linux" {
		return nil
	}
	if goal == "all" && !installed("dpkg-deb") {
		fmt.Printf("%s: NO .deb, as dpkg-deb is not installed\n", t)
		return nil
	}
	// The project has no address. This domain is reserved, so mail to it reaches nobody.
	maintainer := cmp.Or(os.Getenv("DEB_MAINTAINER"), "The kilogo authors <maintainer@kilogo.invalid>")
	if files, err = debianTree(t, files, maintainer, date); err != nil {
		return err
	}
	deb, err := buildDeb(files, date)
	made[fmt.Sprintf("kilogo_%s_%s.deb", cli.Version, t.arch)] = file{content: deb}
	return err
}

func checksums(files tree) file {
	var sums []byte
	for _, name := range files.names() {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(files[name].content), name)
	}
	return file{content: sums}
}

// releaseDate is the time of every file: SOURCE_DATE_EPOCH, or else that of the latest commit.
func releaseDate() (time.Time, error) {
	text := os.Getenv("SOURCE_DATE_EPOCH")
	if text == "" {
		committed, err := exec.Command("git", "log", "-1", "--no-show-signature", "--format=%ct").Output()
		if err != nil {
			return time.Time{}, fmt.Errorf("git cannot give the date of the latest commit (%w); set SOURCE_DATE_EPOCH", err)
		}
		text = strings.TrimSpace(string(committed))
	}
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH is %q; set it to a number of seconds since 1970", text)
	}
	return time.Unix(seconds, 0).UTC(), nil
}
