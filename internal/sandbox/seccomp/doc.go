// Package seccomp filters the system calls of one Linux thread and its children, and answers calls
// on their behalf. Libraries for this need cgo, or lack notification and fill tables at start-up.
package seccomp
