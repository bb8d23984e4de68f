package clip

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
)

// Output collects a stream of any size. It keeps the start and the end in memory, and saves a
// stream that outgrows its limits in a Spill. It is safe for concurrent use.
type Output struct {
	limits Limits
	spill  *Spill

	mu       sync.Mutex
	head     []byte
	tail     Tail
	size     int64
	newlines int64
	saved    *spillFile
	closed   bool
}

// NewOutput returns an empty Output.
func NewOutput(limits Limits, spill *Spill) *Output {
	limits = limits.OrDefault()
	return &Output{limits: limits, spill: spill, tail: Tail{Size: limits.Bytes}}
}

// Write adds p, or drops it after Close. It never fails.
func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return len(p), nil
	}
	o.size += int64(len(p))
	o.newlines += int64(bytes.Count(p, []byte{'\n'}))
	if o.saved == nil && o.size > int64(o.limits.Bytes) {
		o.save()
	}
	if o.saved != nil {
		o.saved.write(p)
		o.tail.Add(p)
	}
	o.head = append(o.head, p[:min(len(p), o.limits.Bytes-len(o.head))]...)
	return len(p), nil
}

// save starts saving the stream, all of which is in head so far.
func (o *Output) save() {
	o.saved = o.spill.create()
	o.saved.write(o.head)
	o.tail.Add(o.head)
}

// Close returns the stream as valid UTF-8: all of it, or its start and end around a note.
func (o *Output) Close() (text string, truncated bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	head, lines := string(o.head), o.newlines
	if o.saved == nil {
		if head != "" && !strings.HasSuffix(head, "\n") {
			lines++
		}
		if lines <= int64(o.limits.Lines) {
			return valid(head), false
		}
		o.save()
	}
	// Failures and summaries come last, so the end gets the larger share.
	head = firstLines(head, Limits{o.limits.Lines / 3, o.limits.Bytes / 3})
	room := min(int64(o.limits.Bytes-o.limits.Bytes/3), o.size-int64(len(head)))
	tail := o.tail.Last(Limits{o.limits.Lines - o.limits.Lines/3, int(room)}, true)
	firstCut := int64(strings.Count(head, "\n")) + 1
	lastCut := max(firstCut, o.newlines-int64(strings.Count(tail, "\n")))
	note := fmt.Sprintf("[%d bytes cut from lines %d-%d. %s]\n", o.size-int64(len(head)+len(tail)), firstCut, lastCut, o.saved.close())
	if head != "" && !strings.HasSuffix(head, "\n") {
		note = "\n" + note
	}
	o.head, o.tail = nil, Tail{} // a child in the background may keep o alive for long
	return valid(head) + note + valid(tail), true
}

// firstLines returns the start of text within limits, in whole lines unless that loses too much.
func firstLines(text string, limits Limits) string {
	if len(text) > limits.Bytes {
		text = text[:wordStart(text, limits.Bytes)]
	}
	end := 0
	for range limits.Lines {
		next := strings.IndexByte(text[end:], '\n')
		if next < 0 && end < len(text)/2 {
			return text
		}
		if next < 0 {
			break
		}
		end += next + 1
	}
	return text[:end]
}

// Tail keeps the last Size bytes of a stream.
type Tail struct {
	Size int
	kept []byte
}

// Add appends p to the stream.
func (t *Tail) Add(p []byte) {
	if len(p) > t.Size { // what was kept no longer adjoins it
		p, t.kept = p[len(p)-t.Size:], t.kept[:0]
	}
	if len(t.kept)+len(p) > 2*t.Size {
		t.kept = t.kept[:copy(t.kept, t.kept[len(t.kept)+len(p)-t.Size:])]
	}
	t.kept = append(t.kept, p...)
}

// Ending returns the last lines of a stream that t has had from its start, trimmed.
func (t *Tail) Ending(limits Limits) string {
	return strings.TrimSpace(t.Last(limits, len(t.kept) >= min(limits.Bytes, t.Size)))
}

// Last returns the end of the stream within limits. With tidy, it leaves out a first line that is
// not whole, unless that loses too much.
func (t *Tail) Last(limits Limits, tidy bool) string {
	from := max(0, len(t.kept)-limits.Bytes)
	text := string(t.kept[from:])
	whole := !tidy || from > 0 && t.kept[from-1] == '\n'
	start := len(text)
	for range limits.Lines {
		previous := strings.LastIndexByte(text[:max(0, start-1)], '\n')
		switch {
		case previous >= 0:
			start = previous + 1
		case whole:
			return text
		case start > len(text)/2:
			return text[wordEnd(text, 0):]
		default:
			return text[start:]
		}
	}
	return text[start:]
}
