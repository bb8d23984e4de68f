package sandbox

import (
	"errors"
	"sync"
)

var errSurvivors = errors.New("some processes of the command did not end when killed")

// forest is the commands of a box whose processes the agent itself keeps track of.
type forest struct {
	mu     sync.Mutex
	trees  []*tree
	closed bool
}

func (f *forest) plant(start func() (*tree, error)) (Process, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, ErrClosed
	}
	t, err := start()
	if err != nil {
		return nil, err
	}
	f.trees = append(f.trees, t)
	return t, nil
}

func (f *forest) Idle() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if anyAlive(f.trees) {
		return false
	}
	f.trees = nil
	return true
}

func (f *forest) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	trees := f.trees
	f.trees, f.closed = nil, true
	return killTrees(trees...)
}

// exit is the result of a command's first process.
type exit struct {
	done chan struct{}
	code int
	err  error
}

func newExit() *exit { return &exit{done: make(chan struct{})} }

func (e *exit) set(code int, err error) {
	e.code, e.err = code, err
	close(e.done)
}

func (e *exit) ended() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

func (e *exit) Wait() (int, error) {
	<-e.done
	return e.code, e.err
}
