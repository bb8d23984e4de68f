package compose

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/clip"
)

// A call's patches stay within what Repository.Git returns, as git shows no text of a larger file.
const (
	maxPatched   = 96
	filesPerCall = 16
	maxFileBytes = 256 << 10
)

// Repository is a git repository. Its names are relative to its top.
type Repository struct {
	Git  func(args ...string) ([]byte, error)
	Read func(name string) ([]byte, error)
	// Shows is asked about untracked files too that the user's own excludes name, which Git does not read.
	Shows func(name string, untracked bool) bool
	// Untouched reports whether an entry of `git status` is there only because Git runs no filters.
	Untouched func(entry string) bool
}

// Changes are what is about to be committed.
type Changes struct {
	listing, patches, examples []string
}

// Changes returns what is staged, or if nothing is, all that differs from the last commit. With
// selected, it looks at those files only.
func (r Repository) Changes(selected []string) (changes Changes, err error) {
	git := func(args ...string) (string, error) {
		output, err := r.Git(append([]string{"-c", "core.quotePath=false", "-c", fmt.Sprint("core.bigFileThreshold=", maxFileBytes)}, args...)...)
		return string(output), err
	}
	status, err := git(append([]string{"status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty", "--"}, selected...)...)
	if err != nil {
		return changes, fmt.Errorf("cannot list the changes: %w; see whether `git status` works here", err)
	}
	entries := slices.DeleteFunc(strings.Split(status, "\x00"), func(entry string) bool { return len(entry) < len("XY f") })
	diff, column := []string{"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--find-renames", "--submodule=short", "--ignore-submodules=dirty"}, 1
	if staged := slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return entry[0] == ' ' || entry[0] == '?' }); len(staged) > 0 {
		entries, diff, column = staged, append(diff, "--cached"), 0
	}
	if entries = slices.DeleteFunc(entries, r.Untouched); len(entries) == 0 {
		return changes, api.ErrNoChanges
	}
	var tracked []string
	for _, entry := range entries {
		name, untracked := entry[3:], entry[0] == '?'
		if !r.Shows(name, untracked) {
			continue
		}
		changes.listing = append(changes.listing, strings.Replace(entry[column:column+1], "?", "A", 1)+" "+name)
		if len(changes.listing) > maxPatched || generated(name) {
			continue
		} else if !untracked {
			tracked = append(tracked, name)
		} else if data, err := r.Read(name); err == nil && len(data) <= maxFileBytes {
			if text, isText := clip.Text(data); isText {
				changes.patches = append(changes.patches, "new file "+name+"\n"+text)
			}
		}
	}
	if len(changes.listing) == 0 {
		return changes, api.Errorf(fs.ErrPermission, "every changed file is kept from models by the ignore list, a rule or its name; write this message yourself")
	}
	for names := range slices.Chunk(tracked, filesPerCall) {
		// A name also stands for the files of a folder that it has replaced, which were not screened.
		names = slices.DeleteFunc(names, func(name string) bool {
			return slices.ContainsFunc(entries, func(entry string) bool { return strings.HasPrefix(entry[3:], name+"/") })
		})
		if len(names) == 0 {
			continue
		}
		patches, err := git(slices.Concat(diff, []string{"--"}, names)...)
		if err != nil {
			return changes, fmt.Errorf("cannot read the changes: %w; see whether `git diff` works here", err)
		}
		for _, patch := range strings.Split("\n"+patches, "\ndiff --git ")[1:] {
			changes.patches = append(changes.patches, "diff --git "+patch)
		}
	}
	log, _ := git("log", "-z", "-n", "10", "--no-merges", "--no-show-signature", "--format=%B") // it fails before the first commit
	for message := range strings.SplitSeq(log, "\x00") {
		if message = strings.TrimSpace(message); message != "" {
			changes.examples = append(changes.examples, message)
		}
	}
	return changes, nil
}

// generated reports whether a file's patch would be long and say nothing.
func generated(name string) bool {
	name = path.Base(name)
	return slices.Contains([]string{"go.sum", "package-lock.json", "pnpm-lock.yaml"}, name) || slices.Contains([]string{".lock", ".map"}, path.Ext(name)) ||
		strings.Contains(name, ".min.")
}
