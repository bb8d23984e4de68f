// Package sandbox has the kernel confine commands and file access to what a Plan allows.
package sandbox

import (
	"context"
	"net"
	"os"
)

// Mode is how a Box is enforced.
type Mode string

// The modes.
const (
	Full     Mode = "full"     // Linux namespaces, Landlock and seccomp
	Reduced  Mode = "reduced"  // Landlock and seccomp
	Seatbelt Mode = "seatbelt" // macOS
	Off      Mode = "off"      // nothing is confined
)

// Access is what a Rule allows.
type Access int

// The kinds of access.
const (
	Read  Access = iota // read and execute; inside a Write rule, it protects
	Write               // also change; a folder so named cannot be renamed or removed
	Cache               // reads see Path, changes go to Store
	Hide                // inside another rule: the content is out of reach
)

// Rule gives access to an absolute path and all below it. The rule with the deepest path wins, and
// of two for one path the later. A path may lead through links, but one that lies in a writable
// folder widens nothing. A rule whose path is missing is skipped; Read inside Write, and Hide, take
// effect once it exists.
type Rule struct {
	Path   string
	Access Access
	Store  string // for Cache: a host folder of the project's own
}

// CacheChanges is the folder in a Rule's Store that holds what commands have added or changed.
const CacheChanges = "upper"

// Limits bounds what commands may use. Zero means no limit.
type Limits struct {
	Processes   int
	MemoryBytes int64
}

// Plan says what exists inside a Box. What no rule names does not.
type Plan struct {
	Mode        Mode
	Rules       []Rule
	Env         []string // the whole environment of a command
	Scratch     string   // a host folder of this box alone; its "tmp" and "home" become TMPDIR and HOME
	Home        string   // where the empty, writable home appears, in modes that can remap paths
	InMemory    string   // a folder below Home that such modes keep in memory, as it is there for mount points
	HostNetwork bool     // share the host's network instead of having only a loopback
	Limits      Limits
}

// Command is a program to run.
type Command struct {
	Argv []string
	Dir  string
	Env  []string // added to the plan's
	// A nil stream is the null device. The caller closes its copies once Spawn returns.
	Stdin, Stdout, Stderr *os.File
	Terminal              bool // Stdin is a pseudo-terminal and becomes the controlling one
}

// Process is a running command.
type Process interface {
	// Wait returns the first process's exit code, or 128 plus its signal. Descendants live on.
	Wait() (int, error)
	// Signal sends sig to the command's process group.
	Signal(sig os.Signal) error
	// Kill ends every descendant, daemons too, also after Wait. They are gone when it returns.
	Kill() error
}

// Files is file access as a command has it. Paths are absolute; a refusal is fs.ErrPermission,
// syscall.EROFS or, for a path that does not exist inside, fs.ErrNotExist.
type Files interface {
	// Open opens a regular file or a folder for reading, and never blocks. A folder may be walked
	// through its descriptor if no link is followed, but only mode Full hides files from such a walk:
	// Open a file by its path before showing what is in it.
	Open(path string) (*os.File, error)
	// Resolve returns path without symbolic links. Its last elements need not exist.
	Resolve(path string) (string, error)
	// WriteFile replaces the content of path atomically, or creates it and its folders. It writes
	// through links and keeps the mode and owner.
	WriteFile(path string, data []byte) error
	// Rename moves a file to a name that is not taken, and creates the folders for it.
	Rename(from, to string) error
	// Remove deletes a file, a link or an empty folder.
	Remove(path string) error
}

// Box is a running sandbox. It is safe for concurrent use.
type Box interface {
	Files
	Spawn(cmd Command) (Process, error)
	// Extend adds rules for later commands and file access. Running commands live on.
	Extend(rules ...Rule) error
	// Listen accepts the connections that commands make to 127.0.0.1:port; 0 picks the port.
	// Only then is the listener's address the one that commands use.
	Listen(port int) (net.Listener, error)
	// Dial connects to a port on which a command listens.
	Dial(ctx context.Context, port int) (net.Conn, error)
	// Idle reports whether no process of any command is alive.
	Idle() bool
	// Close ends every process in the box.
	Close() error
}
