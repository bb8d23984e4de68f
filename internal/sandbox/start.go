package sandbox

// RunIfSupervisor never returns if this process was started as a supervisor. Every program that
// starts a Box, test binaries too, calls it first.
func RunIfSupervisor() {}
