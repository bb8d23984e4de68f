//go:build unix

package screen

import (
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"
)

// ResizeSignals are those that say that the terminal has another size.
func ResizeSignals() []os.Signal { return []os.Signal{syscall.SIGWINCH} }

func enableSequences(*os.File) error { return nil }

// The script waits for the first line of a crash report, or for the end of its writer. It uses a
// builtin for that, so that killing it leaves no child. It repeats the line, which a pager's
// screen would take with it.
const guardScript = `trap '' INT QUIT TERM HUP TTOU
read -r line <&3
stty sane
[ -z "$1" ] || printf '\033[?1047l%s\n\033[J%s\n' "$1" "$line"
cat <&3 >/dev/null`

// guard starts a process that restores the terminal if this one crashes. No deferred call can do
// that for a panic in another goroutine. The runtime copies its report to a socket with so little
// room that it must wait there, so the terminal is back in order before the shell gets it.
// If the guard cannot start, all else still works.
func guard(in, out *os.File, reset string) (dismiss func()) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil
	}
	_ = syscall.SetsockoptInt(pair[0], syscall.SOL_SOCKET, syscall.SO_SNDBUF, 1) // at worst the two race
	ours, theirs := os.NewFile(uintptr(pair[0]), "crash"), os.NewFile(uintptr(pair[1]), "guard")
	defer theirs.Close()
	process := exec.Command("/bin/sh", "-c", guardScript, "kilogo-guard", reset)
	process.Stdin, process.Stdout, process.ExtraFiles = in, out, []*os.File{theirs}
	// The user's PATH may name folders that the agent can write to.
	process.Dir, process.Env = "/", []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	if process.Start() != nil {
		ours.Close()
		return nil
	}
	_ = debug.SetCrashOutput(ours, debug.CrashOptions{}) // without it, the guard acts once we are gone
	return func() {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_ = process.Process.Kill()
		_ = process.Wait()
		ours.Close()
	}
}
