package segment

import (
	"cmp"
	"encoding/binary"
	"slices"

	"kilogo/internal/index/words"
)

// Posting says that a term is in a chunk.
type Posting struct {
	Term  words.Term
	Chunk uint32
	Count Count
}

// Builder collects the content of a new segment. Its zero value is empty.
type Builder struct {
	files    Writer
	chunks   []byte
	postings []Posting
	count    uint32 // of files
}

// Empty reports whether there is no file yet.
func (b *Builder) Empty() bool { return b.count == 0 }

// Full reports whether the segment should be written. One of this size is rewritten within a few
// milliseconds, which a file's removal takes.
func (b *Builder) Full() bool { return len(b.postings) >= 200_000 || b.count >= 2000 }

// Add adds a file. Its postings count its own chunks from 0.
func (b *Builder) Add(f File, chunks []Chunk, postings []Posting) {
	first := uint32(len(b.chunks) / chunkSize)
	for _, p := range postings {
		b.postings = append(b.postings, Posting{p.Term, first + p.Chunk, p.Count})
	}
	var size, unparsed uint64
	for _, c := range chunks {
		size += uint64(c.Size)
		for _, value := range [...]uint32{b.count, c.Start, c.End, c.Size, c.Digest} {
			b.chunks = binary.LittleEndian.AppendUint32(b.chunks, value)
		}
	}
	if f.Unparsed {
		unparsed = 1
	}
	b.files.Text(f.Path)
	b.files.Numbers(f.Stamp, f.Digest, uint64(f.Weight), unparsed)
	b.files.Text(string(f.Symbols))
	b.files.Numbers(uint64(len(chunks)), size)
	b.count++
}

// Copy adds those files of a segment whose entry in keep is true.
func (b *Builder) Copy(s *Segment, keep []bool) {
	moved := make([]uint32, s.Chunks()) // each chunk's new number plus one
	var chunks []Chunk
	for i, f := range s.Files {
		if !keep[i] {
			continue
		}
		chunks = chunks[:0]
		for n := range f.Chunks {
			moved[f.First+n] = uint32(len(b.chunks)/chunkSize) + n + 1
			chunks = append(chunks, s.Chunk(f.First+n))
		}
		b.Add(f, chunks, nil)
	}
	b.postings = slices.Grow(b.postings, len(s.postings)/2)
	for i := range len(s.terms) / 8 {
		term := s.term(i)
		s.postingsAt(i, func(chunk uint32, count Count) bool {
			if moved[chunk] > 0 {
				b.postings = append(b.postings, Posting{term, moved[chunk] - 1, count})
			}
			return true
		})
	}
}

// Finish returns the segment's bytes, and empties the builder.
func (b *Builder) Finish(edition uint32) []byte {
	slices.SortFunc(b.postings, func(x, y Posting) int {
		if x.Term != y.Term {
			return cmp.Compare(x.Term, y.Term)
		}
		return cmp.Compare(x.Chunk, y.Chunk)
	})
	var terms, ends []byte
	postings := make([]byte, 0, 3*len(b.postings))
	previous := uint32(0)
	for i, p := range b.postings {
		postings = append(binary.AppendUvarint(postings, uint64(p.Chunk-previous)), byte(p.Count))
		if previous = p.Chunk; i+1 == len(b.postings) || b.postings[i+1].Term != p.Term {
			terms = binary.LittleEndian.AppendUint64(terms, uint64(p.Term))
			ends = binary.LittleEndian.AppendUint32(ends, uint32(len(postings)))
			previous = 0
		}
	}
	header := binary.LittleEndian.AppendUint32([]byte(magic), edition)
	parts := [][]byte{b.files, b.chunks, terms, ends, postings}
	for _, part := range parts {
		header = binary.LittleEndian.AppendUint32(header, uint32(len(part)))
	}
	data := slices.Concat(slices.Concat([][]byte{header}, parts, [][]byte{make([]byte, 4)})...)
	binary.LittleEndian.PutUint32(data[len(data)-4:], checksum(data[:len(data)-4]))
	*b = Builder{postings: b.postings[:0]}
	return data
}
