package shell

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"

	"kilogo/internal/clip"
)

// maxCarry is how much of an unfinished line a pattern still sees when the rest arrives.
const maxCarry = 4096

// log keeps the end of a background process's output, and watches all of it for a pattern.
type log struct {
	mu     sync.Mutex
	tail   clip.Tail
	size   int64
	unseen int64 // bytes since the model last looked

	source  string
	pattern *regexp.Regexp // nil once it has matched, or if there is none
	matched chan struct{}
	carry   []byte
}

func newLog(size int) *log { return &log{tail: clip.Tail{Size: size}} }

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tail.Add(p)
	l.size, l.unseen = l.size+int64(len(p)), l.unseen+int64(len(p))
	l.match(p)
	return len(p), nil
}

func (l *log) match(p []byte) {
	if l.pattern == nil || len(p) == 0 {
		return
	}
	l.carry = append(l.carry, p...)
	if l.pattern.Match(bytes.ReplaceAll(l.carry, []byte("\r\n"), []byte("\n"))) {
		close(l.matched)
		l.pattern = nil
	}
	start := max(bytes.LastIndexByte(l.carry, '\n')+1, len(l.carry)-maxCarry)
	l.carry = l.carry[:copy(l.carry, l.carry[start:])]
}

// watch looks for a valid pattern, or for none, in the output that the model has not seen. The
// channel is closed at the first match.
func (l *log) watch(pattern string) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if pattern != l.source {
		l.source, l.pattern, l.matched, l.carry = pattern, nil, nil, nil
		if pattern != "" {
			l.pattern, l.matched = regexp.MustCompile("(?m)"+pattern), make(chan struct{})
			l.match([]byte(l.last(math.MaxInt, l.unseen)))
		}
	}
	return l.matched
}

// hasMatched reports whether no pattern is still awaited.
func (l *log) hasMatched() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pattern == nil
}

func (l *log) last(lines int, size int64) string {
	return l.tail.Last(clip.Limits{Lines: lines, Bytes: int(min(size, int64(l.tail.Size)))}, size > int64(l.tail.Size))
}

// show returns the end of the output: of all of it, or of what is new to the model.
func (l *log) show(lines int, all bool) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	size := l.unseen
	if l.unseen = 0; all {
		size = l.size
	}
	text := l.last(lines, size)
	if cut := size - int64(len(text)); cut > 0 {
		text = fmt.Sprintf("[%d earlier bytes not shown; logs can show the last %d]\n%s", cut, l.tail.Size, text)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
