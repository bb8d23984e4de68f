//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// inTypedPipeline reports whether kilogo follows a "|" at a shell's prompt. Such a shell gives
// each pipeline a process group, which its first command leads.
func inTypedPipeline() bool {
	own, _ := unix.Getpgid(0) // cannot fail for oneself
	parents, err := unix.Getpgid(os.Getppid())
	return err == nil && own != os.Getpid() && own != parents
}
