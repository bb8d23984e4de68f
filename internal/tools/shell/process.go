package shell

import (
	"context"
	"fmt"
	"time"

	"kilogo/internal/clip"
	"kilogo/internal/workspace"
)

const (
	defaultReadyTimeout = 30 * time.Second
	portPollInterval    = 20 * time.Millisecond
)

// process is a command in the background.
type process struct {
	id, command, workdir string
	ready                readiness

	job     *workspace.Job
	log     *log
	stopped bool
	url     string // at which the user reaches its port
}

func (p *process) running() bool {
	_, exited := p.job.Exit()
	return !exited
}

// stop also ends what the command left behind when it exited.
func (p *process) stop() error {
	wasRunning := p.running()
	if err := p.job.Kill(); err != nil {
		return fmt.Errorf("stop %s: %w", p.id, err)
	}
	p.stopped, p.url = p.stopped || wasRunning, ""
	return nil
}

func (p *process) state() string {
	switch {
	case p.stopped:
		return "stopped"
	case p.running():
		return "running"
	default:
		return "exited"
	}
}

func (p *process) status() string {
	state := p.state()
	if code, exited := p.job.Exit(); exited && !p.stopped {
		state += fmt.Sprintf(" with code %d", code)
	}
	if p.url != "" {
		state += ", open to the user at " + p.url
	}
	return fmt.Sprintf("%s %s: %s", p.id, state, clip.Line(p.command, 0, maxTitle))
}

// awaitReady waits until p meets all conditions of ready, or fails. If there are none, it waits
// for the exit when monitoring, and otherwise not at all. It returns notes on how the wait ended.
func (b *background) awaitReady(ctx context.Context, p *process, ready readiness, monitoring bool) []string {
	conditional := ready.Pattern != "" || ready.Port != 0
	if !conditional && !monitoring {
		return nil
	}
	timeout := milliseconds(ready.Timeout, defaultReadyTimeout)
	if monitoring {
		timeout = milliseconds(ready.Timeout, defaultTimeout)
	}
	deadline, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	matched, exited := p.log.watch(ready.Pattern), p.job.Done()
	defer p.log.watch("")
	for {
		var poll <-chan time.Time
		if conditional && p.log.hasMatched() {
			if ready.Port == 0 || b.ws.Listening(deadline, ready.Port) {
				return b.announce(p, ready.Port)
			}
			poll, matched = time.After(portPollInterval), nil
		}
		// A command that succeeded may have left a daemon, which is still on its way.
		if code, ended := p.job.Exit(); ended && !conditional {
			return nil
		} else if ended && (code != 0 || ready.Port == 0) && exited == nil {
			return []string{"It ended before it was ready"}
		}
		select {
		case <-matched:
		case <-poll:
		case <-exited:
			exited = nil
		case <-deadline.Done():
			switch {
			case ctx.Err() != nil:
				return []string{"The wait was interrupted; the process was left alone"}
			case conditional:
				return []string{fmt.Sprintf("Not ready after %d ms; monitor or stop it", timeout.Milliseconds())}
			default:
				return []string{fmt.Sprintf("Still running after %d ms; monitor or stop it", timeout.Milliseconds())}
			}
		}
	}
}

func (b *background) announce(p *process, port int) []string {
	notes := []string{"ready"}
	if port != 0 && b.forward != nil && p.url == "" {
		var err error
		if p.url, err = b.forward(port); err != nil {
			notes = append(notes, fmt.Sprintf("The user cannot open port %d: %v", port, err))
		}
	}
	return notes
}
