package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"sync"

	"kilogo/internal/clip"
)

const (
	// MaxLineShown is how many bytes of a line a result holds.
	MaxLineShown = 500

	chunkSize = 64 << 10
	// A longer line is searched in pieces that overlap by chunkSize.
	maxLine    = 4 << 20
	batchSize  = 16
	maxWorkers = 8
)

// Query says what to look for.
type Query struct {
	Pattern *Pattern
	Include *Glob
	Limit   int // of matches in one file
}

// Match is a line that matches.
type Match struct {
	Line int
	Text string
}

// batch is some files of one folder, searched by one worker.
type batch struct {
	dir        *folder
	names      []string
	matches    [][]Match // by file
	unreadable int
	done       chan struct{}
}

// Grep passes each file with matches to yield, in the order of the walk, until it returns false.
// It returns the number of files and folders that could not be read. Binary files are skipped.
func (t Tree) Grep(ctx context.Context, q Query, yield func(path string, matches []Match) bool) (unreadable int, err error) {
	work, stop := context.WithCancel(ctx)
	defer stop()
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	// The channels' size bounds the open folders, and the work that an early end wastes.
	todo, inOrder := make(chan *batch, 8*workers), make(chan *batch, 8*workers)
	var running sync.WaitGroup
	var unreadableFolders int
	var walkErr error
	running.Go(func() {
		defer close(todo)
		defer close(inOrder)
		unreadableFolders, walkErr = t.walk(work, q.Include, func(dir *folder, names []string) bool {
			for part := range slices.Chunk(names, batchSize) {
				dir.users.Add(1)
				b := &batch{dir: dir, names: part, done: make(chan struct{})}
				todo <- b
				inOrder <- b
			}
			return true
		})
	})
	for range workers {
		running.Go(func() {
			s := scanner{Query: q}
			for b := range todo {
				s.scanBatch(work, b)
			}
		})
	}
	for b := range inOrder {
		<-b.done
		unreadable += b.unreadable
		for i, matches := range b.matches {
			if len(matches) > 0 && work.Err() == nil && !yield(b.dir.path+"/"+b.names[i], matches) {
				stop()
			}
		}
	}
	running.Wait()
	if work.Err() != nil {
		return 0, context.Cause(ctx) // how far the walk got is a matter of timing
	}
	return unreadable + unreadableFolders, walkErr
}

var errBinary = errors.New("it is a binary file; try grep -a or strings in the shell")

// Scan returns the matches in one file.
func (q Query) Scan(ctx context.Context, file io.Reader) ([]Match, error) {
	s := scanner{Query: q}
	return s.scan(ctx, file)
}

// scanner holds the buffers of one worker.
type scanner struct {
	Query
	buf, lowered []byte
}

func (s *scanner) scanBatch(ctx context.Context, b *batch) {
	defer close(b.done)
	defer b.dir.release()
	b.matches = make([][]Match, len(b.names))
	for i, name := range b.names {
		if ctx.Err() != nil {
			return
		}
		file, err := b.dir.open(name)
		if err == nil {
			b.matches[i], err = s.scan(ctx, file)
			file.Close()
		}
		if err != nil && !errors.Is(err, errBinary) && !errors.Is(err, fs.ErrNotExist) {
			b.unreadable++
		}
	}
}

func (s *scanner) scan(ctx context.Context, file io.Reader) ([]Match, error) {
	if s.buf == nil {
		s.buf = make([]byte, chunkSize)
	}
	have, err := io.ReadFull(file, s.buf[:chunkSize])
	if have >= 2 && s.buf[0] >= 0xef { // how every BOM starts; other files are spared the copying
		file = clip.Decode(io.MultiReader(bytes.NewReader(slices.Clone(s.buf[:have])), file))
		have, err = io.ReadFull(file, s.buf[:chunkSize])
	}
	if clip.Binary(s.buf[:have]) {
		return nil, errBinary
	}
	var matches []Match
	for line := 1; ; {
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return matches, err
		}
		// Search up to end, and keep what lies from next on.
		end := bytes.LastIndexByte(s.buf[:have], '\n') + 1
		next := end
		switch {
		case last:
			end = have
		case end == 0 && have >= maxLine:
			end, next = have, have-chunkSize
		case end == 0:
			s.buf = slices.Grow(s.buf[:have], have)[:2*have]
		}
		matches = s.collect(matches, s.buf[:end], line)
		if last || len(matches) >= s.Limit || ctx.Err() != nil {
			return matches, context.Cause(ctx)
		}
		line += bytes.Count(s.buf[:next], []byte{'\n'})
		have = copy(s.buf, s.buf[next:have])
		var n int
		n, err = io.ReadFull(file, s.buf[have:])
		have += n
	}
}

// collect adds the matches in text, which starts at the given line.
func (s *scanner) collect(matches []Match, text []byte, line int) []Match {
	counted := 0
	for hit := range s.Pattern.lines(text, &s.lowered) {
		line += bytes.Count(text[counted:hit.start], []byte{'\n'})
		counted = hit.start
		if len(matches) > 0 && matches[len(matches)-1].Line == line {
			continue // another piece of a very long line
		}
		shown := clip.Line(string(bytes.TrimSuffix(text[hit.start:hit.end], []byte{'\r'})), hit.at-hit.start, MaxLineShown)
		if matches = append(matches, Match{line, shown}); len(matches) >= s.Limit {
			break
		}
	}
	return matches
}
