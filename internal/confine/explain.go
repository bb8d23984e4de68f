package confine

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"kilogo/internal/confine/record"
	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
)

const whyProtected = "git, an editor or an agent would obey it outside the sandbox"

// Explain returns why the sandbox refuses to read or write path and how to ask for it, or "" if it
// does not refuse.
func (s *Sandbox) Explain(path string, write bool) string {
	if s.Ready() != nil {
		return ""
	}
	path = s.onHost(path)
	kind, verb := Read, "reading"
	if write {
		kind, verb = Write, "writing"
	}
	reason, target := s.obstacle(path, write)
	if reason == "" {
		return ""
	}
	s.record(record.Refused, path, verb+": "+reason)
	return fmt.Sprintf("Sandbox policy blocked %s %s: %s. %s", verb, path, reason, s.howToAsk(kind, target))
}

// Hides reports whether a real path is hidden from commands and file tools.
func (s *Sandbox) Hides(path string) bool {
	rule, ruled := s.ruleFor(path)
	return ruled && rule.Access == sandbox.Hide
}

// obstacle returns what keeps a command from a real path, and the path to ask for.
func (s *Sandbox) obstacle(path string, write bool) (reason, target string) {
	rule, ruled := s.ruleFor(path)
	for target = path; !exists(target) && target != filepath.Dir(target); {
		target = filepath.Dir(target)
	}
	switch {
	case ruled && rule.Access == sandbox.Hide && subtree.Has(s.places.workspace, path):
		return "it is hidden, as an untracked .env file or by .kilocodeignore", rule.Path
	case ruled && rule.Access == sandbox.Hide:
		return "it is hidden, since it may hold credentials", rule.Path
	case write && s.opts.ReadOnly && s.opts.server == nil && ruled && rule.Access == sandbox.Read:
		return "this agent is read-only", target
	case write && s.guard != nil && s.guard.Protects(path):
		if rule.Access == sandbox.Read && ruled {
			return whyProtected, rule.Path
		}
		return whyProtected, path
	case write && ruled && rule.Access == sandbox.Read:
		return "it is read-only in the sandbox", target
	case ruled, s.guard == nil, subtree.Set{"/proc", "/dev"}.Has(path), !write && !exists(path), s.isTemporary(path) && (write || path == "/tmp"):
		return "", ""
	}
	return "it is outside the workspace", target
}

// howToAsk tells the model what it can do about a refusal.
func (s *Sandbox) howToAsk(kind Kind, target string) string {
	if s.opts.server != nil {
		return s.adviseServer(kind, target)
	}
	if _, err := s.normalize(kind, target); err != nil {
		return fmt.Sprintf("request_access cannot grant it: %v.", err)
	}
	return fmt.Sprintf("If the task needs it, call request_access with kind %q and target %q; do not work around the policy.", kind, target)
}

// onHost returns the real path that the model most likely meant by path.
func (s *Sandbox) onHost(path string) string {
	if s.scratch != nil && subtree.Has(s.scratch.home(), path) && !exists(path) {
		if meant := s.cfg.Dirs.Home + path[len(s.scratch.home()):]; exists(meant) {
			path = meant
		}
	}
	return subtree.Real(path)
}

// isTemporary reports whether a path that has no rule is in the sandbox's own temporary folders.
func (s *Sandbox) isTemporary(path string) bool {
	if s.mode != sandbox.Full {
		return subtree.Has(subtree.Real(s.scratch.dir), path)
	}
	// A folder that the user has in the real /tmp is more likely what was meant.
	rest, inTemp := strings.CutPrefix(path, "/tmp/")
	top, _, nested := strings.Cut(rest, "/")
	return path == "/tmp" || inTemp && (!nested || !exists("/tmp/"+top))
}

// PrivateTemp returns the private temporary folder as commands know it, or "" if there is none.
func (s *Sandbox) PrivateTemp() string {
	switch {
	case s.Ready() != nil || s.mode == sandbox.Off:
		return ""
	case s.mode == sandbox.Full:
		return "/tmp"
	}
	return s.scratch.temp()
}

// How programs word the errors that the kernel gives for a refusal.
var (
	writeErrors   = []string{"read-only file system", "resource busy", "erofs", "ebusy"}
	otherErrors   = []string{"permission denied", "operation not permitted", "eacces", "eperm"}
	connectErrors = []string{"refused", "failed to connect", "connect eacces", "connect: permission denied", "connect eperm", "connect: operation not permitted"}
	missErrors    = []string{"no such file", "enoent", "directory nonexistent", "not found"}
)

// blockedPaths explains the paths that stand in error messages and that the sandbox does refuse.
func (s *Sandbox) blockedPaths(dir, output string) (notes []string) {
	const tail, maxCandidates, maxNotes = 16 << 10, 40, 3
	candidates := 0
	for _, line := range slices.Backward(strings.Split(output[max(0, len(output)-tail):], "\n")) {
		lower := strings.ToLower(line)
		says := func(errors []string) bool {
			return slices.ContainsFunc(errors, func(wording string) bool { return strings.Contains(lower, wording) })
		}
		if note := s.explainLoopback(lower); note != "" && len(notes) < maxNotes && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
		write, denied := says(writeErrors), says(otherErrors)
		if !write && !denied && !says(missErrors) {
			continue
		}
		for _, path := range pathsIn(line, dir) {
			if candidates++; candidates > maxCandidates || len(notes) == maxNotes {
				return notes
			}
			if note := s.explainError(path, write, denied); note != "" && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

var loopbackPort = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:localhost|127\.0\.0\.1|::1)[^a-z0-9]{0,8}(?::|port[ =])(\d{2,5})\b`)
})

// explainLoopback explains a failure to connect to a port of localhost. Such a connection never gets
// to the proxy. Whether the user has a server there is not looked up: that would let commands scan.
func (s *Sandbox) explainLoopback(line string) string {
	if s.proxy == nil || !slices.ContainsFunc(connectErrors, func(wording string) bool { return strings.Contains(line, wording) }) {
		return ""
	}
	match := loopbackPort().FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	port, _ := strconv.Atoi(match[1])
	s.mu.Lock()
	granted := s.hostPorts[port]
	s.mu.Unlock()
	if granted {
		return ""
	}
	if s.mode == sandbox.Seatbelt {
		return fmt.Sprintf("Sandbox policy blocks each port of localhost until it is granted: macOS cannot tell a command's server from the user's. "+
			`A server on a random port needs a fixed one, a Unix socket in TMPDIR, or the user's setting sandbox.network "allow". %s`, s.howToAsk(Host, "localhost:"+match[1]))
	}
	return fmt.Sprintf("Sandbox policy blocks ports of localhost that no command opened, so if the server on %d is the user's own, it is out of reach. %s",
		port, s.howToAsk(Host, "localhost:"+match[1]))
}

func (s *Sandbox) explainError(path string, write, denied bool) string {
	if !write {
		if note := s.Explain(path, false); note != "" {
			return note
		}
	}
	// Where a folder is not shown, creating a file in it fails as if the folder were missing.
	parent := filepath.Dir(s.onHost(path))
	_, parentShown := s.ruleFor(parent)
	unseenParent := s.mode == sandbox.Full && !parentShown && exists(parent) && !subtree.Has(parent, s.places.home) && !subtree.Has(parent, s.places.workspace)
	if unseenParent && !write && !denied {
		return s.Explain(parent, false)
	}
	if write || denied {
		return s.Explain(path, true)
	}
	return ""
}

// pathsIn returns the paths that an error message may name: what is quoted, and words with a slash
// or a dot. The first word is the name of the program that complains.
func pathsIn(line, dir string) (paths []string) {
	if program, message, ok := strings.Cut(line, ": "); ok && strings.Contains(message, ": ") && !strings.Contains(program, " ") {
		line = message
	}
	const quotes = "'\"`‘’“”"
	var words []string
	for _, part := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(quotes+":", r) }) {
		if part = strings.TrimSpace(part); filepath.IsAbs(part) && exists(filepath.Dir(part)) {
			words = append(words, part) // it may hold spaces
		} else {
			words = append(words, strings.Fields(part)...)
		}
	}
	for _, word := range words {
		switch word = strings.TrimRight(strings.Trim(word, "()[],;"), "."); {
		case strings.HasPrefix(word, "//"): // the rest of a URL
		case filepath.IsAbs(word):
			paths = append(paths, filepath.Clean(word))
		case strings.ContainsAny(word, "/."):
			paths = append(paths, filepath.Join(dir, word))
		}
	}
	return paths
}
