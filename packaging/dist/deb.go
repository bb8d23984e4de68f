package main

import (
	"crypto/md5"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kilogo/internal/cli"
)

const control = `Package: kilogo
Version: %s
Architecture: %s
Maintainer: %s
Installed-Size: %d
Recommends: ca-certificates, git
Suggests: bash-completion
Section: devel
Priority: optional
Description: AI coding agent that works inside a kernel sandbox
 kilogo reads, edits and tests a project with the language model of your choice,
 in the terminal, in CI, in a browser or in an editor. Its commands are confined
 by the kernel, and each turn can be undone.
`

// debianTree lays out an archive's files as Debian's policy has them, and adds the control files.
func debianTree(t target, archived tree, maintainer string, date time.Time) (tree, error) {
	const doc = "usr/share/doc/kilogo/"
	files := tree{
		"usr/bin/kilogo": archived["kilogo"],
		"usr/share/bash-completion/completions/kilogo":    archived["completions/kilogo.bash"],
		"usr/share/zsh/vendor-completions/_kilogo":        archived["completions/_kilogo"],
		"usr/share/fish/vendor_completions.d/kilogo.fish": archived["completions/kilogo.fish"],
		"usr/share/kilogo/apparmor/kilogo":                archived["packaging/apparmor/kilogo"],
		doc + "copyright":                                 archived["LICENSE"],
		doc + "NEWS.gz":                                   gzipped(archived["CHANGELOG.md"].content),
		doc + "changelog.gz": gzipped(fmt.Appendf(nil, "kilogo (%s) unstable; urgency=medium\n\n  * See NEWS.gz.\n\n -- %s  %s\n",
			cli.Version, maintainer, date.UTC().Format(time.RFC1123Z))),
	}
	for name, f := range archived {
		switch {
		case path.Dir(name) == "man":
			files["usr/share/man/man1/"+path.Base(name)+".gz"] = gzipped(f.content)
		case strings.HasPrefix(name, "docs/"), slices.Contains([]string{"README.md", "SECURITY.md", "BUILD.txt", "THIRD_PARTY_LICENSES"}, name):
			files[doc+name] = f
		}
	}
	scripts := tree{}
	if err := scripts.copy("packaging/debian"); err != nil {
		return nil, err
	}
	files["usr/share/lintian/overrides/kilogo"] = scripts["packaging/debian/lintian-overrides"]
	var sums []byte
	kibibytes := 0
	for _, name := range files.names() {
		sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(files[name].content), name) // the format of `dpkg --verify`
		kibibytes += (len(files[name].content) + 1023) / 1024
	}
	files["DEBIAN/md5sums"] = file{content: sums}
	files["DEBIAN/control"] = file{content: fmt.Appendf(nil, control, cli.Version, t.arch, maintainer, kibibytes)}
	for _, script := range []string{"postinst", "prerm"} {
		files["DEBIAN/"+script] = file{content: scripts["packaging/debian/"+script].content, executable: true}
	}
	return files, nil
}

// buildDeb has dpkg-deb pack the files.
func buildDeb(files tree, date time.Time) ([]byte, error) {
	work, err := os.MkdirTemp("", "kilogo-deb-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	root, deb := filepath.Join(work, "root"), filepath.Join(work, "kilogo.deb")
	if err := files.write(root); err != nil {
		return nil, err
	}
	pack := exec.Command("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, deb)
	pack.Env = append(os.Environ(), "SOURCE_DATE_EPOCH="+strconv.FormatInt(date.Unix(), 10))
	if output, err := pack.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("dpkg-deb: %w: %s", err, output)
	}
	return os.ReadFile(deb)
}
