package gitdata

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"sync"
)

const (
	offsetDelta = 6
	nameDelta   = 7
	// Git itself makes no longer chains of deltas, and no deltas of larger objects.
	maxChain  = 4096
	maxObject = 512 << 20
)

// ReadObject returns the content of an object in the pack that x indexes.
func (x *PackIndex) ReadObject(pack io.ReaderAt, id ID) ([]byte, error) {
	offset, err := x.offset(id)
	if err != nil {
		return nil, err
	}
	var deltas [][]byte
	for held := 0; len(deltas) < maxChain && held < maxObject; {
		data, base, err := x.readEntry(pack, offset)
		if err != nil {
			return nil, err
		}
		if base != 0 {
			deltas, offset, held = append(deltas, data), base, held+len(data)
			continue
		}
		for _, delta := range slices.Backward(deltas) {
			if data, err = applyDelta(data, delta); err != nil {
				return nil, err
			}
		}
		return data, nil
	}
	return nil, ErrFormat
}

// inflaters are reused, since each has a window that is larger than most entries.
var inflaters sync.Pool

// readEntry returns the inflated entry at offset and, if it is a delta, the offset of its base.
func (x *PackIndex) readEntry(pack io.ReaderAt, offset int64) (data []byte, base int64, err error) {
	if offset <= 0 {
		return nil, 0, ErrFormat
	}
	in := bufio.NewReader(io.NewSectionReader(pack, offset, math.MaxInt64-offset))
	first, err := in.ReadByte()
	var high uint64
	if err == nil && first&0x80 != 0 {
		high, err = binary.ReadUvarint(in)
	}
	if err != nil || high > maxObject>>4 {
		return nil, 0, ErrFormat
	}
	switch first >> 4 & 7 {
	case offsetDelta:
		base, err = readOffsetNumber(in)
		base = offset - base
	case nameDelta:
		var id ID
		if _, err = io.ReadFull(in, id[:]); err == nil {
			base, err = x.offset(id)
		}
	}
	if err != nil {
		return nil, 0, ErrFormat
	}
	inflated, reused := inflaters.Get().(io.ReadCloser)
	if reused {
		err = inflated.(zlib.Resetter).Reset(in, nil)
	} else {
		inflated, err = zlib.NewReader(in)
	}
	if err != nil {
		return nil, 0, ErrFormat
	}
	defer inflaters.Put(inflated)
	size := int64(high)<<4 | int64(first&15)
	if data, err = io.ReadAll(io.LimitReader(inflated, size)); err != nil || int64(len(data)) != size {
		return nil, 0, ErrFormat
	}
	return data, base, nil
}

// readOffsetNumber reads git's big-endian number, in which each further byte also adds one.
func readOffsetNumber(in io.ByteReader) (int64, error) {
	n := int64(-1)
	for range 8 {
		b, err := in.ReadByte()
		if err != nil {
			break
		}
		if n = (n+1)<<7 | int64(b&0x7f); b&0x80 == 0 {
			return n, nil
		}
	}
	return 0, ErrFormat
}

func applyDelta(base, delta []byte) ([]byte, error) {
	in := bytes.NewBuffer(delta)
	baseSize, _ := binary.ReadUvarint(in)
	size, err := binary.ReadUvarint(in)
	if err != nil || baseSize != uint64(len(base)) || size > maxObject {
		return nil, ErrFormat
	}
	var out []byte
	for in.Len() > 0 && uint64(len(out)) <= size {
		op, _ := in.ReadByte()
		if op&0x80 == 0 {
			out = append(out, in.Next(int(op))...)
			continue
		}
		// The low seven bits say which bytes of a 4-byte start and a 3-byte length follow.
		var fields uint64
		for bit := range 7 {
			if op&(1<<bit) != 0 {
				b, _ := in.ReadByte()
				fields |= uint64(b) << (8 * bit)
			}
		}
		start, length := fields&math.MaxUint32, fields>>32
		if length == 0 {
			length = 1 << 16
		}
		if start+length > baseSize {
			return nil, ErrFormat
		}
		out = append(out, base[start:start+length]...)
	}
	if uint64(len(out)) != size {
		return nil, ErrFormat
	}
	return out, nil
}
