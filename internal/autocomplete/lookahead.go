package autocomplete

import (
	"slices"
	"sync"

	"kilogo/internal/api"
)

// lookahead searches the index in the background, so a request gets what was found for one before it.
type lookahead struct {
	mu      sync.Mutex
	running sync.WaitGroup
	busy    bool
	file    string
	names   []string
	found   []api.Excerpt
}

// related returns the last finds for file, and unless a search is running, starts one for names.
func (l *lookahead) related(search Search, file string, names []string) []api.Excerpt {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busy && l.file != file {
		return nil
	} else if l.file != file {
		l.file, l.names, l.found = file, nil, nil
	}
	if !l.busy && !slices.Equal(l.names, names) {
		l.busy, l.names = true, names
		l.running.Go(func() {
			found := search(file, names)
			l.mu.Lock()
			defer l.mu.Unlock()
			l.busy, l.found = false, found
		})
	}
	return l.found
}
