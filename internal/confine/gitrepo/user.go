package gitrepo

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"kilogo/internal/subtree"
)

// User is the user's own git configuration.
type User struct {
	Config
	Files []string // where it came from, or would if they existed
	Err   error    // see Loader

	home, xdg string
}

// LoadUser reads the system's and the user's configuration as it applies to repo, which may be nil.
func LoadUser(home string, getenv func(string) string, repo *Repo) User {
	u := User{home: home, xdg: filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")}
	files := []string{filepath.Join(u.xdg, "config"), filepath.Join(home, ".gitconfig")}
	if global := getenv("GIT_CONFIG_GLOBAL"); global != "" {
		files = []string{global}
	}
	if getenv("GIT_CONFIG_NOSYSTEM") == "" {
		files = slices.Insert(files, 0, cmp.Or(getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	}
	loader := Loader{Home: home, Applies: func(condition, file string) bool { return repo != nil && repo.meets(condition, file, home) }}
	for _, file := range files {
		u.Config = append(u.Config, loader.Load(file)...)
	}
	u.Files, u.Err = slices.Concat(files, loader.Included), loader.Err
	return u
}

// meets decides the conditions by which people choose an identity: the repository's place or remote.
func (r *Repo) meets(condition, file, home string) bool {
	if pattern, ok := strings.CutPrefix(condition, "hasconfig:remote.*.url:"); ok {
		return slices.ContainsFunc(r.config(), func(s Setting) bool {
			return s.Key() == "remote.*.url" && doublestar.MatchUnvalidated(pattern, s.Value)
		})
	}
	kind, pattern, _ := strings.Cut(condition, ":")
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if strings.HasPrefix(pattern, "~/") || strings.HasPrefix(pattern, "./") || filepath.IsAbs(pattern) {
		pattern = filepath.ToSlash(subtree.Real(Expand(pattern, filepath.Dir(file), home)))
	} else {
		pattern = "**/" + pattern
	}
	gitDir := filepath.ToSlash(r.GitDir)
	return kind == "gitdir" && doublestar.MatchUnvalidated(pattern, gitDir) ||
		kind == "gitdir/i" && doublestar.MatchUnvalidated(strings.ToLower(pattern), strings.ToLower(gitDir))
}

func (r *Repo) config() Config { return new(Loader).Load(filepath.Join(r.Common, "config")) }

// portableKeys decide who the author is and what git makes of a work tree. Signing is left out:
// the keys are out of reach, so it would fail every commit.
var portableKeys = []string{
	"user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email",
	"core.autocrlf", "core.eol", "core.safecrlf", "core.filemode", "core.ignorecase", "core.quotepath", "core.hookspath",
	"init.defaultbranch", "pull.rebase", "pull.ff", "merge.ff", "merge.conflictstyle", "rebase.autostash", "push.default",
	"protocol.*.allow", "url.*.insteadof", "http.sslcainfo", "submodule.recurse",
	"filter.*.clean", "filter.*.smudge", "filter.*.process", "filter.*.required",
}

// Portable returns the settings that git needs to act as the user's does. None is a credential.
func (u User) Portable() Config {
	var portable, first, last Config
	for _, s := range u.Config {
		address, err := url.Parse(s.Subsection)
		signsIn := s.Section == "url" && strings.HasPrefix(s.Subsection, "http") && (err != nil || address.User != nil)
		switch {
		case !slices.Contains(portableKeys, s.Key()) || signsIn:
		case s.Section != "filter" || s.Subsection == "lfs" || s.Name == "required" || s.Value == "" || s.Value == "cat":
			portable = append(portable, s)
		case s.Name == "smudge":
			portable = append(portable, s.sibling("smudge", absentSmudge))
		case s.Name == "clean":
			// Git goes on without a failed filter unless it is required, and then it needs both directions.
			first, last = append(first, s.sibling("smudge", "cat")), append(last, s.sibling("required", "true"))
			portable = append(portable, s.sibling("clean", absentClean))
		default: // a process, which outranks both
			last = append(last, s.sibling("clean", absentClean), s.sibling("smudge", absentSmudge), s.sibling("required", "true"))
		}
	}
	return slices.Concat(first, portable, last)
}

func (s Setting) sibling(name, value string) Setting {
	return Setting{Section: s.Section, Subsection: s.Subsection, Name: name, Value: value}
}

// These stand in for a filter's commands, which may hold a passphrase.
const (
	absentFilter = `say() { printf '%%s %%s\n' %f "$1 The sandbox does not get a filter of your global git configuration; ` +
		`set it with git config --local, or run git outside." >&2; }; `
	warnAsStored = `say 'is left as git stores it. If it is encrypted, delete it and check it out again with its filter.'; `
	// absentSmudge must not fail: git has deleted the old file by then, and would leave it so.
	absentSmudge = absentFilter + warnAsStored + `cat`
	// absentClean refuses new content, which is what the filter is there to encrypt or strip. It passes
	// what the index has already, or `git status` would fail on each file that absentSmudge wrote.
	absentClean = absentFilter + `id=$(git hash-object --stdin); [ "$id" = "$(git rev-parse -q --verify :0:%f)" ] || { say 'is refused.'; exit 1; }; ` +
		warnAsStored + `git cat-file blob "$id"`
)

// Ignores returns the text of the user's global ignore file.
func (u User) Ignores() []byte { return u.read("core.excludesfile", "ignore") }

// Attributes returns the text of the user's global attributes file.
func (u User) Attributes() []byte { return u.read("core.attributesfile", "attributes") }

func (u User) file(key, name string) string { return Expand(cmp.Or(u.Get(key), name), u.xdg, u.home) }

func (u User) read(key, name string) []byte {
	text, _ := readFile(u.file(key, name), maxConfigBytes)
	return text
}

// SubmoduleURLs returns the settings that `git submodule init` would add to the repository's own
// configuration, and then does not need to.
func (r *Repo) SubmoduleURLs() Config {
	text, _ := readFile(filepath.Join(r.Top, ".gitmodules"), maxConfigBytes)
	listed, _ := ParseConfig(text)
	if len(listed) == 0 {
		return nil
	}
	origin := r.Top
	for _, s := range r.config() {
		if s.Key() == "remote.*.url" && s.Subsection == "origin" {
			origin = s.Value
		}
	}
	var settings Config
	for _, s := range listed {
		if s.Key() == "submodule.*.url" {
			s.Value = resolveURL(origin, s.Value)
			settings = append(settings, s)
		}
	}
	return settings
}

// resolveURL reads a submodule's address, which may be relative to that of its repository.
func resolveURL(base, address string) string {
	if !strings.HasPrefix(address, "./") && !strings.HasPrefix(address, "../") {
		return address
	}
	if parsed, err := url.Parse(base); err == nil && strings.Contains(base, "://") {
		return parsed.JoinPath(address).String()
	}
	if host, dir, ok := strings.Cut(base, ":"); ok && !strings.Contains(host, "/") { // user@host:dir
		return host + ":" + path.Join(dir, address)
	}
	return path.Join(base, address)
}
