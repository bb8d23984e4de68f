// Package browser drives Chromium through the DevTools protocol, for one agent.
package browser

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"kilogo/internal/workspace"
)

// A running browser holds a few hundred MB, and counts as a running command for undo and the guard.
const idleLimit = 10 * time.Minute

// Options say which browser to use, and what its pages may reach.
type Options struct {
	Workspace *workspace.Dir
	// Program finds the browser to start, and makes it runnable in the sandbox.
	Program  func() (string, error)
	Confined bool
	// Proxy returns the URL of the pages' proxy, if they need one, and the hosts that pass it by.
	Proxy func() (address, except string)
	// Attach is the debugging address of the user's own browser, which is then used instead.
	Attach string

	// Admit decides on a connection to a host:port, and may wait for the user.
	Admit func(ctx context.Context, address string) error
	// Permit returns why the rules keep a page from being opened. It asks nobody.
	Permit func(address string) error
	// ReadFile returns the file that a file: URL names, if the model may see it.
	ReadFile func(path string) ([]byte, error)
}

// Browser starts when it is first used, and again after it has ended. It is safe for concurrent use.
type Browser struct {
	opts Options

	mu      sync.Mutex
	running *instance
	idle    *time.Timer
	idled   bool
}

// New returns a browser. The caller must Close it.
func New(opts Options) *Browser { return &Browser{opts: opts} }

// Call bounds one use of the browser.
type Call struct {
	// Opens says that the call needs no page to be open yet.
	Opens   bool
	Timeout time.Duration
	// Answer is given to a page that asks, by confirm or prompt. If nil, it is dismissed.
	Answer *string
}

// Do runs act on the current tab. The report says what happened besides, also if act failed.
func (b *Browser) Do(ctx context.Context, call Call, act func(context.Context, *Page) error) (Report, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.watchIdle()
	if err := b.prepare(ctx, call.Opens); err != nil {
		return Report{}, err
	}
	in := b.running
	err := in.do(ctx, call, act)
	report := in.takeReport()
	if errors.Is(err, errStuck) || errors.Is(err, errGone) {
		err = errors.Join(err, b.stop())
	}
	if err != nil {
		err = errors.New(in.shown(err.Error()))
	}
	return report, err
}

func (b *Browser) prepare(ctx context.Context, opens bool) (err error) {
	if b.running != nil && b.running.isGone() {
		if err := b.stop(); err != nil || !opens {
			return errors.Join(errGone, err)
		}
	}
	switch {
	case b.running != nil:
	case opens:
		b.idled = false
		b.running, err = start(ctx, b.opts)
	case b.idled:
		err = fmt.Errorf("the browser was closed after %.0f minutes without use; navigate again", idleLimit.Minutes())
	default:
		err = errNoPage
	}
	return err
}

var errNoPage = errors.New("no page is open; navigate first")

func (b *Browser) watchIdle() {
	if b.idle != nil {
		b.idle.Stop()
	}
	if b.running == nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(idleLimit, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.idle == timer {
			b.idled = true
			_ = b.stop() // what is left ends with the sandbox
		}
	})
	b.idle = timer
}

// Address returns the URL of the current page, or "" if there is none.
func (b *Browser) Address() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running == nil {
		return ""
	}
	return b.running.address()
}

// Close ends the browser, or in the user's own closes the agent's tabs. It can be used again.
func (b *Browser) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.watchIdle()
	return b.stop()
}

func (b *Browser) stop() error {
	in := b.running
	if b.running = nil; in == nil {
		return nil
	}
	return in.stop()
}

// lastLines returns the end of what a browser wrote that would not start, less its usual noise.
func lastLines(complaints string) string {
	var kept []string
	for line := range strings.Lines(complaints) {
		if !strings.Contains(line, "dbus") {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept[max(len(kept)-6, 0):], "")
}
