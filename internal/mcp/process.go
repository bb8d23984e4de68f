package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"mvdan.cc/sh/v3/syntax"

	"kilogo/internal/clip"
	"kilogo/internal/confine"
	"kilogo/internal/sandbox"
)

// Grant is access that a local server's sandbox can be given.
type Grant struct {
	Kind   confine.Kind
	Target string
}

// command returns the line that gives a server the grant.
func (g Grant) command(server string) string {
	quote := func(word string) string {
		quoted, _ := syntax.Quote(word, syntax.LangBash) // it fails only on NUL, which no path holds
		return quoted
	}
	return fmt.Sprintf("kilogo mcp allow %s --%s %s", quote(server), g.Kind, quote(g.Target))
}

// process is a local server in its sandbox.
type process struct {
	box            *confine.Sandbox
	argv           []string
	dir            string // empty if it starts outside the workspace
	stdin, stdout  *os.File
	exited, silent chan struct{} // silent is closed at the end of its standard error
	code           int

	mu     sync.Mutex
	stderr clip.Tail
}

func (s *server) confinement() *confine.Server {
	return &confine.Server{Name: s.name, Grants: s.settings.Sandbox, InProject: s.settings.Cwd != "", Lacks: func(kind confine.Kind, target string) string {
		grant := Grant{kind, target}
		s.noteLack(grant)
		return "The user can allow that with `" + grant.command(s.name) + "`."
	}}
}

// writes reports whether the server can change the workspace.
func (s *server) writes() bool { return s.settings.Local() && s.confinement().Writes(s.cfg) }

func (s *server) spawn() (*process, error) {
	if len(s.settings.Command) == 0 || s.settings.Command[0] == "" {
		return nil, errors.New("it has no command; set one, or a url")
	}
	p := &process{
		box: s.confinement().Start(s.cfg, s.hub.options.Warn), argv: s.settings.Command, dir: s.settings.Cwd,
		exited: make(chan struct{}), silent: make(chan struct{}), stderr: clip.Tail{Size: 8 << 10},
	}
	cmd := sandbox.Command{Argv: p.argv, Dir: cmp.Or(p.dir, filepath.VolumeName(s.cfg.Dirs.Home)+string(filepath.Separator))}
	for _, name := range slices.Sorted(maps.Keys(s.settings.Environment)) {
		cmd.Env = append(cmd.Env, name+"="+s.settings.Environment[name])
	}
	var stderr *os.File
	var errs [3]error
	cmd.Stdin, p.stdin, errs[0] = os.Pipe()
	p.stdout, cmd.Stdout, errs[1] = os.Pipe()
	stderr, cmd.Stderr, errs[2] = os.Pipe()
	for _, theirs := range []*os.File{cmd.Stdin, cmd.Stdout, cmd.Stderr} {
		theirs.Fd() // makes it blocking, as programs expect
		defer theirs.Close()
	}
	var running sandbox.Process
	err := errors.Join(errs[:]...)
	if err == nil {
		running, err = p.box.Spawn(cmd)
	}
	if err != nil {
		stderr.Close()
		err = withNotes(fmt.Errorf("%s did not start: %w", p.argv[0], err), p.unseenPaths())
		return nil, errors.Join(err, p.close(false))
	}
	go func() {
		defer close(p.silent)
		defer stderr.Close()
		_, _ = io.Copy(p, stderr) // it ends with the sandbox
	}()
	go func() {
		defer close(p.exited)
		p.code, _ = running.Wait() // it fails only once the sandbox is closed
		// A child that keeps the pipes open must not pass for the server.
		_ = running.Kill()
	}()
	return p, nil
}

// Write keeps the end of the server's standard error.
func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stderr.Add(data)
	return len(data), nil
}

func (p *process) transport() sdk.Transport {
	messages, sink := io.Pipe()
	go func() { sink.CloseWithError(copyMessages(sink, p.stdout)) }()
	return &sdk.IOTransport{Reader: messages, Writer: p.stdin, MaxLineLength: -1}
}

// copyMessages leaves out the banners and logs that servers print among their messages. The SDK
// would drop the connection for them.
func copyMessages(to io.Writer, from io.Reader) error {
	lines := bufio.NewReaderSize(from, 64<<10)
	var line []byte
	for {
		piece, err := lines.ReadSlice('\n')
		if line = append(line, piece...); len(line) > maxMessage {
			return fmt.Errorf("it sent a message of more than %d MiB", maxMessage>>20)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if message := bytes.Trim(line, "\ufeff \t\r\n"); bytes.HasPrefix(message, []byte("{")) && bytes.Contains(message, []byte(`"jsonrpc"`)) {
			if _, err := to.Write(append(message, '\n')); err != nil {
				return err
			}
		}
		if line = nil; err != nil {
			return err
		}
	}
}

// explain adds to a failure what the program said, and what its sandbox refused.
func (p *process) explain(err error) error {
	select {
	case <-p.silent:
		select {
		case <-p.exited:
			err = fmt.Errorf("it exited with code %d", p.code)
		case <-time.After(farewell):
		}
	case <-time.After(farewell / 2):
	}
	p.mu.Lock()
	said := p.stderr.Ending(clip.Limits{Lines: 15, Bytes: 1500})
	p.mu.Unlock()
	notes := p.unseenPaths()
	if notes == nil {
		notes = p.box.AfterCommand(p.dir, said, 0)
	}
	if p.dir == "" && len(notes) == 0 {
		notes = []string{`It starts outside the workspace. If it needs to start there, set its cwd to ".".`}
	}
	if said != "" {
		notes = slices.Insert(notes, 0, said)
	}
	return withNotes(err, notes)
}

// unseenPaths explains the paths in the command that are outside the sandbox. For a file it names
// the folder, since a program rarely runs without its neighbors.
func (p *process) unseenPaths() (notes []string) {
	for _, path := range append([]string{p.dir}, p.argv...) {
		info, err := os.Stat(path)
		if !filepath.IsAbs(path) || err != nil {
			continue
		}
		if file, err := p.box.Open(path); err == nil {
			file.Close()
			continue
		}
		if !info.IsDir() {
			path = filepath.Dir(path)
		}
		if note := p.box.Explain(path, false); note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

func withNotes(err error, notes []string) error {
	if len(notes) == 0 {
		return err
	}
	return fmt.Errorf("%w\n%s", err, strings.Join(notes, "\n"))
}

func (p *process) close(patiently bool) error {
	p.stdin.Close()
	defer p.stdout.Close()
	if patiently {
		select {
		case <-p.exited:
		case <-time.After(farewell / 2):
		}
	}
	return p.box.Close()
}
