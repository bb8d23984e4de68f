// Package policy decides, from the user's rules, whether a tool call may go ahead.
package policy

// Access is one thing that a tool call needs, named as in Kilo's permission rules.
type Access struct {
	Permission string
	// Subject is what a rule's pattern is matched against: a path, a shell line, a host.
	Subject string
	// Dir is the folder that a command starts in or a search covers; empty for the default.
	Dir string
}

const (
	permRead    = "read"
	permEdit    = "edit"
	permBash    = "bash"
	permRank    = "semantic_search"
	permTask    = "task"
	permOutside = "external_directory"
	permLoop    = "doom_loop"
	permSandbox = "sandbox_access"
	permServers = "lsp"
	permFormat  = "formatter"
)

// Read is the access of reading a file or listing a folder.
func Read(path string) Access { return Access{Permission: permRead, Subject: path} }

// Write is the access of creating, changing or deleting a file.
func Write(path string) Access { return Access{Permission: permEdit, Subject: path} }

// Command is the access of running a shell line in dir.
func Command(line, dir string) Access { return Access{Permission: permBash, Subject: line, Dir: dir} }

// Grep is the access of searching the content of the files under dir.
func Grep(pattern, dir string) Access { return Access{Permission: "grep", Subject: pattern, Dir: dir} }

// Rank is the access of searching the code index for what is under dir.
func Rank(query, dir string) Access { return Access{Permission: permRank, Subject: query, Dir: dir} }

// LanguageServers is the access of having language servers run, or asking them.
func LanguageServers() Access { return Access{Permission: permServers, Subject: "*"} }

// Formatters is the access of having formatters run.
func Formatters() Access { return Access{Permission: permFormat, Subject: "*"} }

// Glob is the access of searching the names of the files under dir.
func Glob(pattern, dir string) Access { return Access{Permission: "glob", Subject: pattern, Dir: dir} }

// Repeat is the access of going on with a turn whose calls repeat. Nobody is asked: unless a rule
// allows it, the turn ends.
func Repeat(tool string) Access { return Access{Permission: permLoop, Subject: tool} }

// Widen is the access of adding a path or host to the sandbox. A rule can deny it but not allow it.
func Widen(what string) Access { return Access{Permission: permSandbox, Subject: what} }

// Delegate is the access of handing work to a subagent.
func Delegate(agent string) Access { return Access{Permission: permTask, Subject: agent} }

// Delegates reports whether the access is that of a subagent, which may run beside others.
func (a Access) Delegates() bool { return a.Permission == permTask }

// Observes reports whether the access changes nothing, so that its order among others like it
// cannot matter.
func (a Access) Observes() bool {
	return a.Permission == permRead || a.Permission == "grep" || a.Permission == "glob" || a.Permission == permRank
}
