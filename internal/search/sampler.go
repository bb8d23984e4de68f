package search

import (
	"bytes"
	"encoding/binary"
)

const (
	hashBits  = 13 // the table must stay in the fastest cache
	maxStride = 16
)

// sampler finds any of several needles, in any letter case, in one pass that skips most bytes. It
// looks at a few bytes at every stride-th offset: each occurrence covers one such sample whole.
type sampler struct {
	stride   int
	mask     uint32 // the bytes of a sample
	foldCase bool
	buckets  *[1 << hashBits]uint16 // by a sample's hash, one more than an index of places
	places   [][]place
}

// place is where in a needle a sample may lie.
type place struct {
	needle []byte
	offset int
}

// newSampler takes needles of at least minNeedle bytes, in lower case if foldCase.
func newSampler(needles []needle, foldCase bool) *sampler {
	shortest := len(needles[0].text)
	for _, n := range needles {
		shortest = min(shortest, len(n.text))
	}
	width := min(shortest, 4)
	s := &sampler{stride: min(shortest-width+1, maxStride), mask: 1<<(8*width) - 1, foldCase: foldCase, buckets: new([1 << hashBits]uint16)}
	for _, n := range needles {
		for offset := range s.stride {
			bucket := &s.buckets[hash(lastSample(n.text[offset:]), s.mask)]
			if *bucket == 0 {
				s.places = append(s.places, nil)
				*bucket = uint16(len(s.places))
			}
			s.places[*bucket-1] = append(s.places[*bucket-1], place{n.text, offset})
		}
	}
	return s
}

// hash is the same for both cases of a letter.
func hash(sample, mask uint32) uint32 {
	return (sample | 0x20202020) & mask * 0x9e3779b1 >> (32 - hashBits)
}

// lastSample reads a sample where fewer than four bytes may be left.
func lastSample(text []byte) uint32 {
	var padded [4]byte
	copy(padded[:], text)
	return binary.LittleEndian.Uint32(padded[:])
}

// skip returns the first offset from at on whose sample may belong to a needle, or one near the end.
func (s *sampler) skip(text []byte, at int) int {
	stride, mask, buckets := s.stride, s.mask, s.buckets
	for stride == 1 && at+8 <= len(text) { // one load holds four samples
		word := binary.LittleEndian.Uint64(text[at : at+8])
		if buckets[hash(uint32(word), mask)]|buckets[hash(uint32(word>>8), mask)]|
			buckets[hash(uint32(word>>16), mask)]|buckets[hash(uint32(word>>24), mask)] != 0 {
			break
		}
		at += 4
	}
	for at+4 <= len(text) && buckets[hash(binary.LittleEndian.Uint32(text[at:at+4]), mask)] == 0 {
		at += stride
	}
	return at
}

// index returns where a needle occurs on the first line from an offset on that has one, or len(text).
func (s *sampler) index(text []byte, from int) int {
	for at := s.skip(text, from); at < len(text); at = s.skip(text, at+s.stride) {
		bucket := s.buckets[hash(lastSample(text[at:]), s.mask)]
		if bucket == 0 {
			continue
		}
		for _, p := range s.places[bucket-1] {
			if start := at - p.offset; start >= from && s.startsWith(text[start:], p.needle) {
				return start
			}
		}
	}
	return len(text)
}

func (s *sampler) startsWith(text, needle []byte) bool {
	if len(text) < len(needle) || text[0]|0x20 != needle[0]|0x20 {
		return false
	}
	if !s.foldCase {
		return bytes.HasPrefix(text, needle)
	}
	for i, want := range needle {
		if b := text[i]; b != want && (b < 'A' || b > 'Z' || b|0x20 != want) {
			return false
		}
	}
	return true
}
