package index

import (
	"fmt"
	"time"
)

// Progress is told, from any goroutine but never by two at once, how far a long job is.
type Progress func(stage string, done, total int)

// Every returns a Progress that shows a line of text at most once in an interval, and nothing for
// work that takes no noticeable time.
func Every(interval time.Duration, show func(line string)) Progress {
	next := time.Now().Add(min(interval, time.Second))
	return func(stage string, done, total int) {
		if total == 0 {
			show(stage)
		} else if now := time.Now(); now.After(next) {
			next = now.Add(interval)
			show(fmt.Sprintf("%s: %d of %d", stage, done, total))
		}
	}
}

func silent(string, int, int) {}
