// Package segment reads and writes the files that a code index is made of. A segment is an
// inverted index of some files, complete in itself and never changed. It holds no source text.
//
// All numbers are little-endian:
//
//	header    "kgix", then uint32s: the edition, and the sizes of the five sections
//	files     for each, varints and strings with a length
//	chunks    for each, five uint32s
//	terms     sorted uint64s
//	ends      for each term, a uint32: where its postings end
//	postings  for each term and chunk, a varint of the distance from the chunk before, and a Count
//	checksum  CRC-32C of all the above
package segment

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
	"sort"

	"kilogo/internal/index/words"
)

const (
	magic      = "kgix"
	sections   = 5
	headerSize = len(magic) + 4 + 4*sections
	chunkSize  = 20
)

// ErrUnusable says that a segment is damaged, or of another edition.
var ErrUnusable = errors.New("the segment is damaged, or was written by another build")

// File is what a segment knows of one file.
type File struct {
	Path     string
	Stamp    uint64 // changes with the file's metadata
	Digest   uint64 // of its text
	Weight   uint8  // in percent: how likely its kind of file is to be the one that is wanted
	Unparsed bool   // its parser failed
	// Symbols is opaque here, and valid until the segment is closed.
	Symbols []byte

	// Its chunks are those from First on, and have Size words in all. A Builder sets these.
	First, Chunks, Size uint32
}

// Chunk is a run of lines of a file.
type Chunk struct {
	File, Start, End uint32
	Size             uint32 // in words
	Digest           uint32 // of its text
}

// Segment is an open segment. It is safe for concurrent use.
type Segment struct {
	Files []File
	Bytes int

	data, chunks, terms, ends, postings []byte
}

// Open maps a segment into memory.
func Open(path string, edition uint32) (*Segment, error) {
	data, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	s := &Segment{data: data, Bytes: len(data)}
	if !s.decode(edition) {
		s.Close()
		return nil, ErrUnusable
	}
	return s, nil
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func u32(data []byte, i int) uint32 { return binary.LittleEndian.Uint32(data[4*i:]) }

// decode trusts what the checksum vouches for: only kilogo can write where segments are.
func (s *Segment) decode(edition uint32) bool {
	end := len(s.data) - 4
	if end < headerSize || string(s.data[:len(magic)]) != magic || u32(s.data, 1) != edition || u32(s.data[end:], 0) != checksum(s.data[:end]) {
		return false
	}
	var files []byte
	rest := s.data[headerSize:end]
	for i, section := range []*[]byte{&files, &s.chunks, &s.terms, &s.ends, &s.postings} {
		size := u32(s.data, 2+i)
		*section, rest = rest[:size], rest[size:]
	}
	first := uint32(0)
	for r := Reader(files); len(r) > 0; {
		f := File{Path: string(r.Bytes()), Stamp: r.Number(), Digest: r.Number(), Weight: uint8(r.Number()), Unparsed: r.Number() == 1}
		f.Symbols, f.First, f.Chunks, f.Size = r.Bytes(), first, uint32(r.Number()), uint32(r.Number())
		s.Files, first = append(s.Files, f), first+f.Chunks
	}
	return true
}

// Close releases the segment's memory. Its paths stay valid.
func (s *Segment) Close() { unmap(s.data) }

// Chunks returns the number of chunks.
func (s *Segment) Chunks() int { return len(s.chunks) / chunkSize }

// Chunk returns chunk number i.
func (s *Segment) Chunk(i uint32) Chunk {
	c := s.chunks[int(i)*chunkSize:][:chunkSize]
	return Chunk{File: u32(c, 0), Start: u32(c, 1), End: u32(c, 2), Size: u32(c, 3), Digest: u32(c, 4)}
}

func (s *Segment) term(i int) words.Term {
	return words.Term(binary.LittleEndian.Uint64(s.terms[8*i:]))
}

// Postings yields the numbers of the chunks that hold a term, in order.
func (s *Segment) Postings(term words.Term) iter.Seq2[uint32, Count] {
	return func(yield func(uint32, Count) bool) {
		n := len(s.terms) / 8
		if i := sort.Search(n, func(i int) bool { return s.term(i) >= term }); i < n && s.term(i) == term {
			s.postingsAt(i, yield)
		}
	}
}

func (s *Segment) postingsAt(i int, yield func(uint32, Count) bool) {
	list := s.postings[:u32(s.ends, i)]
	if i > 0 {
		list = list[u32(s.ends, i-1):]
	}
	for chunk := uint32(0); len(list) > 0; {
		distance, size := binary.Uvarint(list)
		if chunk += uint32(distance); !yield(chunk, Count(list[size])) {
			return
		}
		list = list[size+1:]
	}
}

// Count says how often a term is in a chunk's code and in its prose, and whether it is in the name
// of a definition or in the file's path.
type Count uint8

// The flags of a Count. A path's terms are counted in the file's first chunk.
const (
	InName Count = 1 << 6
	InPath Count = 1 << 7

	mostCounted = 7
)

// Code returns the number of times in code, up to 7.
func (c Count) Code() int { return int(c & mostCounted) }

// Prose returns the number of times in comments and documentation, up to 7.
func (c Count) Prose() int { return int(c >> 3 & mostCounted) }

// Plus returns the count with one more occurrence.
func (c Count) Plus(prose bool) Count {
	switch {
	case prose && c.Prose() < mostCounted:
		return c + 1<<3
	case !prose && c.Code() < mostCounted:
		return c + 1
	}
	return c
}

// Reader takes apart what Writer has put together.
type Reader []byte

// Number takes a number.
func (r *Reader) Number() uint64 {
	value, size := binary.Uvarint(*r)
	*r = (*r)[size:]
	return value
}

// Bytes takes a string.
func (r *Reader) Bytes() []byte {
	size := r.Number()
	value := (*r)[:size]
	*r = (*r)[size:]
	return value
}

// Writer encodes numbers and strings.
type Writer []byte

// Numbers adds numbers.
func (w *Writer) Numbers(values ...uint64) {
	for _, value := range values {
		*w = binary.AppendUvarint(*w, value)
	}
}

// Text adds a string.
func (w *Writer) Text(value string) {
	w.Numbers(uint64(len(value)))
	*w = append(*w, value...)
}
