package vectors

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"math/bits"
	"os"
	"slices"
	"sync"
)

// The file has a header and then records of one size. One that fails its checksum is free.
//
//	header  magic, with the format's version; uint32 dimension; 8 bytes that each change renews
//	record  uint64 key; a byte for each dimension; uint32 CRC-32
const (
	magic      = "kgv1"
	headerSize = len(magic) + 4 + 8
	// shortlist is how many vectors are compared in full. The signs of their numbers choose them.
	shortlist = 4000
)

// File is a Store in one file. Only keys and signs stay in memory: an eighth of the file.
type File struct {
	Path string

	mu        sync.Mutex
	header    [headerSize]byte // as it was when the rest was read
	dimension int
	keys      []uint64 // by record; 0 if it is free
	signs     []uint64 // signWords for each record
}

func (f *File) recordSize() int       { return 8 + f.dimension + 4 }
func (f *File) signWords() int        { return (f.dimension + 63) / 64 }
func (f *File) offset(slot int) int64 { return int64(headerSize) + int64(slot)*int64(f.recordSize()) }

func (f *File) forget() { f.header, f.dimension, f.keys, f.signs = [headerSize]byte{}, 0, nil, nil }

// with opens the file, catches up with other processes, and calls do. A missing file is empty.
func (f *File) with(flag int, do func(*os.File) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := os.OpenFile(f.Path, flag, 0o600)
	if errors.Is(err, fs.ErrNotExist) && flag&os.O_CREATE == 0 {
		f.forget()
		return nil
	}
	if err != nil {
		return err
	}
	if err = f.load(file); err == nil {
		err = do(file)
	}
	if err != nil {
		f.forget()
	}
	return errors.Join(err, file.Close())
}

func (f *File) load(file *os.File) error {
	const maxDimension = 1 << 16
	var header [headerSize]byte
	if _, err := io.ReadFull(file, header[:]); err != nil || string(header[:len(magic)]) != magic {
		f.forget()
		return ignoreEnd(err)
	}
	if header == f.header {
		return nil
	}
	f.forget()
	f.header, f.dimension = header, min(maxDimension, int(binary.LittleEndian.Uint32(header[len(magic):])))
	in, record := bufio.NewReaderSize(file, 1<<20), make([]byte, f.recordSize())
	for {
		if _, err := io.ReadFull(in, record); err != nil {
			return ignoreEnd(err)
		}
		f.note(len(f.keys), record)
	}
}

func ignoreEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

// decode returns the key 0 for a record that is free or damaged.
func decode(record []byte) (key uint64, numbers []byte) {
	end := len(record) - 4
	if crc32.ChecksumIEEE(record[:end]) == binary.LittleEndian.Uint32(record[end:]) {
		key = binary.LittleEndian.Uint64(record)
	}
	return key, record[8:end]
}

// encode scales a vector so that its largest number fills a byte. A cosine does not depend on scale.
func encode(key uint64, vector []float32) []byte {
	largest := math.SmallestNonzeroFloat64
	for _, value := range vector {
		largest = max(largest, math.Abs(float64(value)))
	}
	record := binary.LittleEndian.AppendUint64(nil, key)
	for _, value := range vector {
		record = append(record, byte(int8(math.Round(float64(value)/largest*math.MaxInt8))))
	}
	return binary.LittleEndian.AppendUint32(record, crc32.ChecksumIEEE(record))
}

func signsOf(numbers []byte, signs []uint64) {
	clear(signs)
	for i, value := range numbers {
		signs[i/64] |= uint64(value>>7) << (i % 64)
	}
}

// note remembers the record in a slot, which may be the one after the last.
func (f *File) note(slot int, record []byte) {
	if slot == len(f.keys) {
		f.keys, f.signs = append(f.keys, 0), append(f.signs, make([]uint64, f.signWords())...)
	}
	key, numbers := decode(record)
	f.keys[slot] = key
	signsOf(numbers, f.signs[slot*f.signWords():][:f.signWords()])
}

// change renews the header before and after do, so that neither a process that reads meanwhile nor
// one that comes after a kill takes its memory for current.
func (f *File) change(file *os.File, do func(put func(slot int, record []byte))) (err error) {
	write := func(data []byte, at int64) {
		if err == nil {
			_, err = file.WriteAt(data, at)
		}
	}
	renew := func() {
		header := binary.LittleEndian.AppendUint32([]byte(magic), uint32(f.dimension))
		copy(f.header[:], append(header, rand.Text()...))
		write(f.header[:], 0)
	}
	renew()
	do(func(slot int, record []byte) {
		write(record, f.offset(slot))
		f.note(slot, record)
	})
	renew()
	return err
}

// Keys implements Store.
func (f *File) Keys(context.Context) (keys []uint64, err error) {
	err = f.with(os.O_RDONLY, func(*os.File) error {
		keys = slices.DeleteFunc(slices.Clone(f.keys), func(key uint64) bool { return key == 0 })
		return nil
	})
	return keys, err
}

// Add implements Store.
func (f *File) Add(_ context.Context, keys []uint64, vectors [][]float32) error {
	return f.with(os.O_RDWR|os.O_CREATE, func(file *os.File) error {
		if f.dimension == 0 {
			f.dimension = len(vectors[0])
			if err := file.Truncate(0); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) != f.dimension }) {
			return ErrDimension
		}
		return f.change(file, func(put func(int, []byte)) {
			slot := 0
			for i, key := range keys {
				for slot < len(f.keys) && f.keys[slot] != 0 {
					slot++
				}
				put(slot, encode(key, vectors[i]))
			}
		})
	})
}

// Remove implements Store. Later vectors take the place that is freed.
func (f *File) Remove(_ context.Context, keys []uint64) error {
	return f.with(os.O_RDWR, func(file *os.File) error {
		doomed := set(keys)
		return f.change(file, func(put func(int, []byte)) {
			for slot, key := range f.keys {
				if doomed[key] {
					put(slot, make([]byte, f.recordSize()))
				}
			}
		})
	})
}

func set(keys []uint64) map[uint64]bool {
	members := make(map[uint64]bool, len(keys))
	for _, key := range keys {
		members[key] = true
	}
	return members
}

// Clear implements Store.
func (f *File) Clear(context.Context) error {
	return f.with(os.O_RDWR, func(file *os.File) error { return file.Truncate(0) })
}

// Nearest implements Store.
func (f *File) Nearest(_ context.Context, vector []float32, limit int, among []uint64) (matches []Match, err error) {
	err = f.with(os.O_RDONLY, func(file *os.File) error {
		if f.dimension != 0 && len(vector) != f.dimension {
			return ErrDimension
		}
		_, sought := decode(encode(1, vector))
		record := make([]byte, f.recordSize())
		for _, slot := range f.alike(sought, among) {
			if _, err := file.ReadAt(record, f.offset(slot)); err != nil {
				return ignoreEnd(err) // another process has cleared the file
			}
			if key, numbers := decode(record); key != 0 {
				matches = append(matches, Match{key, cosine(sought, numbers)})
			}
		}
		return nil
	})
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Key, b.Key)) })
	return matches[:min(limit, len(matches))], err
}

// alike returns the slots whose signs differ least from those of sought.
func (f *File) alike(sought []byte, among []uint64) []int {
	if f.dimension == 0 {
		return nil
	}
	signs, allowed := make([]uint64, f.signWords()), set(among)
	signsOf(sought, signs)
	byDistance := make([][]int, f.dimension+1)
	for slot, key := range f.keys {
		if key == 0 || among != nil && !allowed[key] {
			continue
		}
		distance := 0
		for i, word := range f.signs[slot*len(signs):][:len(signs)] {
			distance += bits.OnesCount64(word ^ signs[i])
		}
		byDistance[distance] = append(byDistance[distance], slot)
	}
	var slots []int
	for _, same := range byDistance {
		if slots = append(slots, same...); len(slots) >= shortlist {
			break
		}
	}
	return slots
}

func cosine(a, b []byte) float32 {
	var ab, aa, bb int
	for i := range a {
		x, y := int(int8(a[i])), int(int8(b[i]))
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return float32(float64(ab) / max(1, math.Sqrt(float64(aa)*float64(bb))))
}
