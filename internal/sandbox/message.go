//go:build linux || darwin

package sandbox

import (
	"encoding/binary"
	"errors"
	"os/exec"
	"syscall"
)

// op is the first number of a request.
type op int

// The requests. The last five go to the file thread.
const (
	opStart op = iota
	opExtend
	opSpawn
	opSignal
	opKill
	opIdle
	opListen
	opSocket
	opOpen
	opResolve
	opWrite
	opRename
	opRemove
)

var errMalformed = errors.New("malformed message between the agent and its sandbox")

// message is a sequence of numbers and byte strings. Both ends are the same binary, so it has no
// version and no names; unlike JSON it carries paths that are not UTF-8.
type message []byte

func request(o op) message { return message{}.int(int(o)) }

func (m message) int(n int) message       { return binary.AppendVarint(m, int64(n)) }
func (m message) string(s string) message { return append(m.int(len(s)), s...) }
func (m message) bytes(b []byte) message  { return append(m.int(len(b)), b...) }

func (m message) bool(b bool) message {
	if b {
		return m.int(1)
	}
	return m.int(0)
}

func (m message) strings(list []string) message {
	m = m.int(len(list))
	for _, s := range list {
		m = m.string(s)
	}
	return m
}

func (m message) rules(rules []Rule) message {
	m = m.int(len(rules))
	for _, r := range rules {
		m = m.string(r.Path).int(int(r.Access)).string(r.Store)
	}
	return m
}

func (m message) plan(p Plan) message {
	return m.string(string(p.Mode)).rules(p.Rules).strings(p.Env).string(p.Scratch).string(p.Home).string(p.InMemory).
		bool(p.HostNetwork).int(p.Limits.Processes).int(int(p.Limits.MemoryBytes))
}

// knownErrors keep their identity in a message, as error numbers do.
func knownErrors() []error {
	return []error{ErrUnavailable, ErrNotRegular, exec.ErrNotFound, errSurvivors, errMalformed}
}

// error appends a code (zero for none, an error number, or a negative index) and the text.
func (m message) error(err error) message {
	if err == nil {
		return m.int(0).string("")
	}
	for i, known := range knownErrors() {
		if errors.Is(err, known) {
			return m.int(-1 - i).string(err.Error())
		}
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return m.int(int(errno)).string(err.Error())
}

// fields reads a message. After a malformed field it returns zero values, and err is set.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) int() int {
	n, size := binary.Varint(f.rest)
	if size <= 0 {
		f.rest, f.err = nil, errMalformed
		return 0
	}
	f.rest = f.rest[size:]
	return int(n)
}

// count reads a number of things of which each takes a byte or more.
func (f *fields) count() int {
	n := f.int()
	if n < 0 || n > len(f.rest) {
		f.rest, f.err = nil, errMalformed
		return 0
	}
	return n
}

func (f *fields) bytes() []byte {
	n := f.count()
	b := f.rest[:n]
	f.rest = f.rest[n:]
	return b
}

func (f *fields) string() string { return string(f.bytes()) }
func (f *fields) bool() bool     { return f.int() != 0 }

func (f *fields) strings() (list []string) {
	for range f.count() {
		list = append(list, f.string())
	}
	return list
}

func (f *fields) rules() (rules []Rule) {
	for range f.count() {
		rules = append(rules, Rule{Path: f.string(), Access: Access(f.int()), Store: f.string()})
	}
	return rules
}

func (f *fields) plan() Plan {
	return Plan{
		Mode: Mode(f.string()), Rules: f.rules(), Env: f.strings(), Scratch: f.string(), Home: f.string(),
		InMemory: f.string(), HostNetwork: f.bool(), Limits: Limits{Processes: f.int(), MemoryBytes: int64(f.int())},
	}
}

func (f *fields) error() error {
	code, text := f.int(), f.string()
	var kind error
	switch known := knownErrors(); {
	case f.err != nil:
		return f.err
	case code == 0 && text == "":
		return nil
	case code > 0:
		kind = syscall.Errno(code)
	case code < 0 && code >= -len(known):
		kind = known[-1-code]
	}
	if kind != nil && kind.Error() == text {
		return kind
	}
	return &remoteError{text, kind}
}

// remoteError is an error from the supervisor.
type remoteError struct {
	text string
	kind error
}

func (e *remoteError) Error() string { return e.text }
func (e *remoteError) Unwrap() error { return e.kind }
