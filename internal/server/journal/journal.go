// Package journal keeps the latest events, so that each reader goes at its own pace, and one that
// lost its connection can go on where it was. A writer never waits for a reader.
package journal

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Entry is one event.
type Entry struct {
	ID        string
	Directory string // empty if it concerns every folder
	Data      []byte
}

func (e Entry) size() int {
	const overhead = 100
	return len(e.Data) + overhead
}

// Journal is safe for concurrent use.
type Journal struct {
	prefix     string // of ids; it tells this run's from an earlier one's
	keep, most int

	mu      sync.Mutex
	entries []Entry
	first   uint64 // the number of entries[0]
	size    int
	readers map[*Reader]struct{}
}

// New returns a journal that holds keep bytes, or up to most while a reader is behind.
func New(keep, most int) *Journal {
	return &Journal{prefix: "evt_" + rand.Text()[:14], keep: keep, most: most, first: 1, readers: map[*Reader]struct{}{}}
}

func (j *Journal) id(number uint64) string { return fmt.Sprintf("%s%012x", j.prefix, number) }

func (j *Journal) end() uint64 { return j.first + uint64(len(j.entries)) }

// Latest returns the id after which a reader would see only what is yet to come.
func (j *Journal) Latest() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.id(j.end() - 1)
}

// Append adds the entry whose data encode returns for its id.
func (j *Journal) Append(directory string, encode func(id string) []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	needed := j.end()
	entry := Entry{ID: j.id(needed), Directory: directory}
	entry.Data = encode(entry.ID)
	j.entries, j.size = append(j.entries, entry), j.size+entry.size()
	for reader := range j.readers {
		if reader.next >= j.first { // one that has lost its place holds nothing back
			needed = min(needed, reader.next)
		}
		select {
		case reader.news <- struct{}{}:
		default:
		}
	}
	for len(j.entries) > 1 && (j.size > j.most || j.size > j.keep && j.first < needed) {
		j.size -= j.entries[0].size()
		j.entries[0] = Entry{}
		j.entries, j.first = j.entries[1:], j.first+1
	}
}

// Reader is one place in a journal.
type Reader struct {
	// Start is the id after which it began.
	Start string

	journal *Journal
	next    uint64
	news    chan struct{}
}

// Follow returns a reader of what comes after an id, or with none after now. It must be closed.
func (j *Journal) Follow(after string) *Reader {
	j.mu.Lock()
	defer j.mu.Unlock()
	reader := &Reader{Start: after, journal: j, news: make(chan struct{}, 1)}
	digits, ours := strings.CutPrefix(after, j.prefix)
	if number, err := strconv.ParseUint(digits, 16, 64); ours && err == nil && number < j.end() {
		reader.next = number + 1
	} else if reader.Start = j.id(0); after == "" {
		reader.Start, reader.next = j.id(j.end()-1), j.end()
	}
	j.readers[reader] = struct{}{}
	return reader
}

// Next waits for entries. If those that were due are gone, it returns none but the id of the
// latest as gap, and goes on from there. It returns neither once ctx has ended.
func (r *Reader) Next(ctx context.Context) (entries []Entry, gap string) {
	for {
		if entries, gap = r.take(); entries != nil || gap != "" {
			return entries, gap
		}
		select {
		case <-r.news:
		case <-ctx.Done():
			return r.take()
		}
	}
}

func (r *Reader) take() (entries []Entry, gap string) {
	const batchBytes = 64 << 10 // what a reader that is stuck can keep alive, besides one entry
	j := r.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if r.next < j.first {
		r.next = j.end()
		return nil, j.id(r.next - 1)
	}
	due, count := j.entries[r.next-j.first:], 0
	for size := 0; count < len(due) && size < batchBytes; count++ {
		size += due[count].size()
	}
	if count == 0 {
		return nil, ""
	}
	r.next += uint64(count)
	return slices.Clone(due[:count]), ""
}

// Close lets go of the reader's place.
func (r *Reader) Close() {
	r.journal.mu.Lock()
	defer r.journal.mu.Unlock()
	delete(r.journal.readers, r)
}
