package segment

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"kilogo/internal/index/words"
	"kilogo/internal/testenv"
)

// FuzzSegment builds a segment from a recipe. It must read back, survive a copy, and be refused once damaged.
func FuzzSegment(f *testing.F) {
	f.Add([]byte("some words\nand more of them\n\nlast"), uint(40), byte(1))
	f.Add([]byte{}, uint(0), byte(0))
	f.Fuzz(func(t *testing.T, recipe []byte, place uint, flip byte) {
		const edition = 7
		path := filepath.Join(t.TempDir(), "segment")
		open := func(data []byte) (*Segment, error) {
			testenv.Must(t, os.WriteFile(path, data, 0o600))
			return Open(path, edition)
		}
		// Each byte is a chunk with one term, and a line is a file.
		var b Builder
		var paths []string
		want, total := map[words.Term][]uint32{}, uint32(0)
		for line := range bytes.Lines(recipe) {
			var postings []Posting
			for i, each := range line {
				term := words.Term(each)
				postings, want[term] = append(postings, Posting{term, uint32(i), Count(each)}), append(want[term], total)
				total++
			}
			paths = append(paths, string(line))
			b.Add(File{Path: string(line), Symbols: line}, make([]Chunk, len(line)), postings)
		}
		data := b.Finish(edition)
		s, err := open(data)
		testenv.Must(t, err)
		if !slices.EqualFunc(s.Files, paths, func(f File, path string) bool { return f.Path == path && string(f.Symbols) == path }) {
			t.Errorf("got %v, want %q", s.Files, paths)
		}
		for term := range words.Term(256) {
			var got []uint32
			for chunk, count := range s.Postings(term) {
				if got = append(got, chunk); count != Count(term) {
					t.Errorf("term %d has the count %d", term, count)
				}
			}
			if !slices.Equal(got, want[term]) {
				t.Errorf("term %d is in %v, want %v", term, got, want[term])
			}
		}
		b.Copy(s, slices.Repeat([]bool{true}, len(s.Files)))
		if s.Close(); !bytes.Equal(b.Finish(edition), data) {
			t.Error("a copy differs")
		}

		place %= uint(len(data))
		if data[place] ^= flip; flip == 0 {
			data = data[:place]
		}
		if _, err := open(data); !errors.Is(err, ErrUnusable) {
			t.Errorf("with damage at %d, got %v", place, err)
		}
	})
}
