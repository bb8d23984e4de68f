package guard

import (
	"path/filepath"
	"slices"
	"strings"
)

// kind says which changes to a protected file are harmless.
type kind int

const (
	exact     kind = iota // none
	gitConfig             // those to settings that run nothing and redirect nothing
	pointer               // those that make it point to a git folder that is guarded too
)

// projectFiles are read by kilogo, Kilo and editors in whichever folder they are opened.
var projectFiles = []string{
	"kilo.json", "kilo.jsonc", "kilogo.json", "kilogo.jsonc", "opencode.json", "opencode.jsonc",
	".kilocodeignore", ".kilocodemodes", ".roomodes", ".mcp.json",
}

// editorFiles returns the files in an editor's folder that can name a program to start.
func editorFiles(folder string) []string {
	switch folder {
	case ".vscode":
		return []string{"tasks.json", "launch.json", "settings.json", "mcp.json"}
	case ".zed":
		return []string{"tasks.json", "debug.json", "settings.json"}
	case ".idea":
		return []string{"startup.xml", "watchertasks.xml"}
	case ".cursor":
		return []string{"mcp.json"}
	}
	return nil
}

// isAgentFolder reports whether all in a folder of this name, but for agentState, is configuration.
func isAgentFolder(name string) bool {
	return name == ".kilo" || name == ".kilocode" || name == ".kilogo" || name == ".roo"
}

var agentState = []string{"plans", "worktrees", "agent-manager.json", ".gitignore"}

// hookNames are those of githooks(5), for a folder that may hold other things too.
var hookNames = strings.Fields(`applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
	commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update
	reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman post-index-change`)

// unapproved is the suffix of a file that was too large to hold, and so was renamed in place.
const unapproved = ".unapproved"

// classify returns the protection of an entry of dir that is not itself a folder. The name of a
// protected folder counts too, since a link there would lead around the guard. Case is folded,
// as some file systems do.
func (g *Guard) classify(dir *folder, name string) (f file, protected bool) {
	lower := strings.ToLower(name)
	switch {
	case strings.HasSuffix(lower, ".sample"), strings.HasSuffix(lower, unapproved):
		return f, false
	case lower == ".git", dir.gitDir && lower == "commondir":
		f.kind, f.owner = pointer, dir.path
	case dir.gitDir && (lower == "config" || lower == "config.worktree"):
		f.kind, f.owner = gitConfig, dir.path
	case dir.gitDir && lower == "hooks":
		f.owner = dir.path
	case dir.sealedFor != "" && !isAgentState(dir, lower):
		f.owner = dir.sealedFor
	case dir.inGit:
		return f, false
	case slices.Contains(editorFiles(dir.name), lower), g.hookDir[dir.path] && slices.Contains(hookNames, lower):
		f.owner = filepath.Dir(dir.path)
	case slices.Contains(projectFiles, lower), strings.HasSuffix(lower, ".code-workspace"), isAgentFolder(lower), editorFiles(lower) != nil:
		f.owner = dir.path
	default:
		return f, false
	}
	f.path = filepath.Join(dir.path, name)
	return f, true
}

func isAgentState(dir *folder, name string) bool {
	return isAgentFolder(dir.name) && slices.Contains(agentState, name)
}

// holdsPackages reports whether a folder is a package manager's or compiler's own. Such folders are
// the bulk of a tree, and nobody opens one as a project. A repository in one is still found once
// git would enter it, as a submodule.
func holdsPackages(name string, entries []entry) bool {
	has := func(marker string) bool {
		return slices.ContainsFunc(entries, func(e entry) bool { return e.name == marker })
	}
	switch name {
	case "node_modules", "__pycache__", ".tox", ".gradle":
		return true
	case ".venv", "venv", "env", ".env":
		return has("pyvenv.cfg")
	case "target":
		return has("CACHEDIR.TAG")
	}
	return false
}
