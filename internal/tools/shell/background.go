package shell

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"kilogo/internal/clip"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

const (
	maxRunning   = 16
	maxListed    = 64 // beyond it, the oldest that has exited is forgotten
	defaultLines = 100
)

//go:embed background.md
var backgroundDoc string

type backgroundArgs struct {
	Action     string    `json:"action" enum:"start,monitor,list,status,logs,stop,restart"`
	Command    string    `json:"command,omitempty"`
	ID         string    `json:"id,omitempty"`
	Workdir    string    `json:"workdir,omitempty"`
	Ready      readiness `json:"ready,omitempty"`
	Lines      int       `json:"lines,omitempty" desc:"Of output to show"`
	Persistent bool      `json:"persistent,omitempty"`
}

type readiness struct {
	Pattern string `json:"pattern,omitempty" desc:"Regex in the output"`
	Port    int    `json:"port,omitempty"`
	Timeout int    `json:"timeout,omitempty" desc:"Milliseconds"`
}

func (a backgroundArgs) starts() bool {
	return a.Action == "start" || a.Action == "monitor" && a.ID == ""
}

// background is the processes of one conversation. They end with the sandbox.
type background struct {
	ws      *workspace.Dir
	limits  clip.Limits
	forward func(port int) (string, error)

	mu        sync.Mutex // held for a whole call
	processes []*process
	started   int
}

// Background returns the tool that manages long-running commands. If a person is present, forward
// opens a port to their browser and returns its URL; otherwise it is nil.
func Background(ws *workspace.Dir, limits clip.Limits, forward func(port int) (string, error)) tool.Tool {
	b := &background{ws: ws, limits: limits.OrDefault(), forward: forward}
	return tool.New(tool.Spec[backgroundArgs]{Name: "background_process", Doc: backgroundDoc, Needs: b.needs, Run: b.run})
}

func (b *background) needs(a backgroundArgs) ([]policy.Access, error) {
	if _, err := regexp.Compile(a.Ready.Pattern); err != nil {
		return nil, fmt.Errorf("ready.pattern: %w", err)
	}
	if a.Ready.Port < 0 || a.Ready.Port > 65535 {
		return nil, errors.New("ready.port must be from 1 to 65535")
	}
	if a.starts() {
		return needCommand(b.ws, a.Command, a.Workdir)
	}
	if a.Action != "restart" {
		return nil, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	p, err := b.find(a.ID)
	if err != nil {
		return nil, err
	}
	if a.Command != "" && a.Command != p.command {
		return nil, errors.New("restart runs the same command again; to change it, use stop and start")
	}
	return needCommand(b.ws, p.command, p.workdir)
}

func (b *background) run(ctx context.Context, a backgroundArgs) (tool.Result, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.Action == "list" {
		return tool.Result{Text: b.list(), Title: a.Action}, nil
	}
	p, err := b.pick(ctx, a)
	if err != nil {
		return tool.Result{}, err
	}
	var notes []string
	switch a.Action {
	case "start", "restart":
		notes = b.awaitReady(ctx, p, p.ready, false)
	case "monitor":
		notes = b.awaitReady(ctx, p, a.Ready, true)
	case "stop":
		if err := p.stop(); err != nil {
			return tool.Result{}, err
		}
	}
	if a.Persistent {
		notes = append(notes, "persistent is not supported: no process outlives the sandbox")
	}
	text := p.status()
	if a.Action != "status" {
		output := p.log.show(min(cmp.Or(max(a.Lines, 0), defaultLines), b.limits.Lines), a.Action == "logs")
		text = withNotes(strings.TrimSuffix(text+"\n"+output, "\n"), append(notes, p.job.Settle(output)...))
	}
	metadata := map[string]any{"processID": p.id, "status": p.state()}
	return tool.Result{Text: text, Title: a.Action + " " + clip.Line(p.command, 0, maxTitle), Metadata: metadata}, nil
}

// pick returns the process that a call is about, which it starts if the call says so.
func (b *background) pick(ctx context.Context, a backgroundArgs) (*process, error) {
	if a.starts() {
		p := &process{id: "bg" + strconv.Itoa(b.started+1), command: a.Command, workdir: a.Workdir, ready: a.Ready}
		if err := b.start(ctx, p); err != nil {
			return nil, err
		}
		b.started++
		if b.processes = append(b.processes, p); len(b.processes) > maxListed {
			oldest := slices.IndexFunc(b.processes, func(p *process) bool { return !p.running() })
			b.processes = slices.Delete(b.processes, oldest, oldest+1)
		}
		return p, nil
	}
	p, err := b.find(a.ID)
	if err != nil || a.Action != "restart" {
		return p, err
	}
	if err := p.stop(); err != nil {
		return nil, err
	}
	p.ready = cmp.Or(a.Ready, p.ready)
	return p, b.start(ctx, p)
}

func (b *background) start(ctx context.Context, p *process) error {
	running := slices.DeleteFunc(slices.Clone(b.processes), func(p *process) bool { return !p.running() })
	if len(running) >= maxRunning {
		return fmt.Errorf("%d processes are running, which is the limit; stop one first:\n%s", maxRunning, b.list())
	}
	// Another server's answer would pass for this one's.
	if p.ready.Port != 0 && b.ws.Listening(ctx, p.ready.Port) {
		return fmt.Errorf("not started: port %d is in use; stop what listens there, or use another", p.ready.Port)
	}
	log := newLog(b.limits.Bytes)
	log.watch(p.ready.Pattern) // before there is output, so that none can scroll past
	job, err := b.ws.Start(ctx, p.command, p.workdir, log)
	if err == nil {
		p.job, p.log, p.stopped, p.url = job, log, false, ""
	}
	return err
}

func (b *background) find(id string) (*process, error) {
	if i := slices.IndexFunc(b.processes, func(p *process) bool { return p.id == id }); i >= 0 {
		return b.processes[i], nil
	}
	return nil, fmt.Errorf("there is no process with the id %q. The processes:\n%s", id, b.list())
}

func (b *background) list() string {
	var lines []string
	for _, p := range b.processes {
		lines = append(lines, p.status())
	}
	return cmp.Or(strings.Join(lines, "\n"), "[none]")
}
