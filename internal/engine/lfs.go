package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path/filepath"
	"strings"
	"sync"
)

// untouchedInLFS returns a test for an entry of `git status --porcelain`. With no filters, git compares
// a file of Git LFS whose time has changed with its pointer, and so takes it for modified.
func (l lookout) untouchedInLFS(git func(args ...string) ([]byte, error)) func(entry string) bool {
	pointers := sync.OnceValue(func() map[string]string { return stagedDigests(git) })
	return func(entry string) bool {
		name, modified := strings.CutPrefix(entry, " M ")
		if !modified || pointers()[name] == "" {
			return false
		}
		file, err := l.open(filepath.Join(l.cfg.Root, name))
		if err != nil {
			return false
		}
		defer file.Close()
		digest := sha256.New()
		_, err = io.Copy(digest, file)
		return err == nil && hex.EncodeToString(digest.Sum(nil)) == pointers()[name]
	}
}

// stagedDigests returns the SHA-256 that the index has for each file of Git LFS that may have changed
// in content, but not in mode. If git fails, there are none, and the files count as changed.
func stagedDigests(git func(args ...string) ([]byte, error)) map[string]string {
	const inLFS, label = ":(attr:filter=lfs)", "oid sha256:"
	suspects, digests := map[string]bool{}, map[string]string{}
	raw, _ := git("--no-literal-pathspecs", "diff-files", "-z", "--raw", "--no-renames", "--", inLFS)
	// Each is ":MODE MODE ID ID STATUS" and a name.
	for fields := strings.Split(string(raw), "\x00"); len(fields) >= 2; fields = fields[2:] {
		if modes := strings.Fields(fields[0]); len(modes) > 1 && modes[0] == ":"+modes[1] {
			suspects[fields[1]] = true
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	found, _ := git("--no-literal-pathspecs", "grep", "--cached", "-z", "--text", "-G", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules",
		"-e", "^"+label, "--", inLFS)
	for rest := string(found); rest != ""; {
		var name, line string
		name, rest, _ = strings.Cut(rest, "\x00")
		if line, rest, _ = strings.Cut(rest, "\n"); suspects[name] {
			digests[name] = strings.TrimPrefix(line, label)
		}
	}
	return digests
}
