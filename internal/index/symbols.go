package index

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"

	"kilogo/internal/index/grammar"
	"kilogo/internal/index/outline"
	"kilogo/internal/index/segment"
)

// Symbol is a definition in a file.
type Symbol struct {
	outline.Definition
	Path string
}

func encodeSymbols(definitions []outline.Definition) []byte {
	var w segment.Writer
	for _, d := range definitions {
		w.Text(d.Name)
		w.Numbers(uint64(d.Kind), uint64(d.Start), uint64(d.Line-d.Start), uint64(d.End-d.Start), uint64(d.Depth))
	}
	return w
}

// symbols yields a file's definitions, with each name apart so that none is copied in vain.
func symbols(file *segment.File) iter.Seq2[[]byte, outline.Definition] {
	return func(yield func([]byte, outline.Definition) bool) {
		for r := segment.Reader(file.Symbols); len(r) > 0; {
			name := r.Bytes()
			d := outline.Definition{Kind: grammar.Kind(r.Number()), Start: int(r.Number())}
			d.Line, d.End, d.Depth = d.Start+int(r.Number()), d.Start+int(r.Number()), int(r.Number())
			if !yield(name, d) {
				return
			}
		}
	}
}

// label names the definition that a chunk is part of, or else the first that it holds.
func label(file *segment.File, chunk segment.Chunk) string {
	var names []string
	for name, d := range symbols(file) {
		if d.Start > int(chunk.End) {
			break
		}
		if d.End >= int(chunk.Start) && d.Depth == len(names) && (d.Start <= int(chunk.Start) || len(names) == 0) {
			names = append(names, string(name))
		}
	}
	return strings.Join(names, ".")
}

// Symbols returns the definitions whose names hold query, in any letter case: whole names first,
// then those that start with it. It sees the project as the last Sync did.
func (x *Index) Symbols(query string, limit int) ([]Symbol, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if _, err := x.load(); err != nil {
		return nil, err
	}
	type match struct {
		Symbol
		rank int
	}
	var matches []match
	keepBest := func() {
		slices.SortFunc(matches, func(a, b match) int {
			return cmp.Or(a.rank-b.rank, len(a.Name)-len(b.Name), strings.Compare(a.Path, b.Path), a.Line-b.Line)
		})
		matches = matches[:min(limit, len(matches))]
	}
	wanted := []byte(strings.ToLower(query))
	for _, e := range x.files {
		for name, d := range symbols(e.get()) {
			lower := bytes.ToLower(name)
			if !bytes.Contains(lower, wanted) {
				continue
			}
			rank := usualWeight - int(e.get().Weight)
			if own := lower[bytes.LastIndexAny(lower, ".:")+1:]; !bytes.HasPrefix(own, wanted) && !bytes.HasPrefix(lower, wanted) {
				rank += 2 * usualWeight
			} else if len(own) != len(wanted) && len(lower) != len(wanted) {
				rank += usualWeight
			}
			d.Name = string(name)
			if matches = append(matches, match{Symbol{d, e.get().Path}, rank}); len(matches) > 2*limit {
				keepBest()
			}
		}
	}
	keepBest()
	found := make([]Symbol, len(matches))
	for i, m := range matches {
		found[i] = m.Symbol
	}
	return found, nil
}
