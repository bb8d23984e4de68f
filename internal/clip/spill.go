package clip

import (
	"cmp"
	"fmt"
	"os"
	"sync"
)

const (
	defaultSpillMB = 32
	maxSpillTotal  = 256 << 20
)

// Spill is a folder for output that was too long to show. When it is full, the oldest files go.
type Spill struct {
	Dir string // created when first needed
	// FileMB is how many MiB of one output are saved; 0 for the default.
	FileMB int
	// Created, if set, is called once Dir exists, to make it readable for the model.
	Created func(dir string) error

	mu    sync.Mutex
	ready bool
	files []*spillFile
	total int64
}

// spillFile is one saved stream. A failure to save must not fail the command, so it is only
// reported at the end.
type spillFile struct {
	spill  *Spill
	file   *os.File
	size   int64
	capped bool
	err    error
}

func (s *Spill) create() *spillFile {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := &spillFile{spill: s}
	if f.err = os.MkdirAll(s.Dir, 0o700); f.err == nil && !s.ready && s.Created != nil {
		f.err = s.Created(s.Dir)
	}
	if f.err == nil {
		s.ready = true
		f.file, f.err = os.CreateTemp(s.Dir, "output-*.txt")
	}
	return f
}

func (f *spillFile) write(p []byte) {
	if room := int64(cmp.Or(f.spill.FileMB, defaultSpillMB))<<20 - f.size; int64(len(p)) > room {
		p, f.capped = p[:room], true
	}
	if f.err == nil && len(p) > 0 {
		f.size += int64(len(p))
		_, f.err = f.file.Write(p)
	}
}

// close returns a sentence that tells the model how to get the rest.
func (f *spillFile) close() string {
	const rerun = "run the command again with a filter such as grep or tail"
	if f.file != nil {
		f.err = cmp.Or(f.err, f.file.Close())
		f.spill.keep(f)
	}
	switch {
	case f.err != nil:
		return fmt.Sprintf("Saving the output failed (%v); %s.", f.err, rerun)
	case f.capped:
		return fmt.Sprintf("The first %d MiB are in %s; for the rest, %s.", f.size>>20, f.file.Name(), rerun)
	default:
		return "Read or grep the whole output in " + f.file.Name()
	}
}

func (s *Spill) keep(f *spillFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files, s.total = append(s.files, f), s.total+f.size
	for s.total > maxSpillTotal && len(s.files) > 1 {
		oldest := s.files[0]
		_ = os.Remove(oldest.file.Name()) // if it stays, it goes with the folder
		s.files, s.total = s.files[1:], s.total-oldest.size
	}
}
