package shell

import (
	"bytes"
	"context"
	"sync"
	"time"

	"kilogo/internal/tool"
)

const (
	liveBytes    = 4 << 10
	liveInterval = 100 * time.Millisecond
)

// liveTail shows the user the end of a running command's output. A command that ends within
// liveInterval, or prints nothing, causes no report.
type liveTail struct {
	ctx context.Context

	mu      sync.Mutex
	tail    []byte
	cut     bool        // tail is not all of the output
	due     *time.Timer // set while a report is
	stopped bool
}

func (l *liveTail) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = l.cut || len(l.tail)+len(data) > liveBytes
	fresh := data[max(len(data)-liveBytes, 0):]
	l.tail = append(append(l.tail[:0], l.tail[max(len(l.tail)+len(fresh)-liveBytes, 0):]...), fresh...)
	if l.due == nil && !l.stopped {
		l.due = time.AfterFunc(liveInterval, l.report)
	}
	return len(data), nil
}

func (l *liveTail) report() {
	l.mu.Lock()
	defer l.mu.Unlock()
	shown := l.tail
	if l.cut { // the rest of a secret that was cut in two could not be masked
		shown = nil
		if end := bytes.IndexAny(l.tail, "\r\n"); end >= 0 {
			shown = l.tail[end+1:]
		}
	}
	if l.due = nil; !l.stopped {
		tool.Report(l.ctx, tool.Result{Metadata: map[string]any{"output": string(shown)}})
	}
}

// stop returns once no report is or will be under way.
func (l *liveTail) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped = true; l.due != nil {
		l.due.Stop()
	}
}
