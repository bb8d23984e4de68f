package gitdata

import (
	"encoding/binary"
	"iter"
)

// Replaced yields the places in a shared index of the entries that a split index replaces. Its own first
// entries stand for them, in this order and without names. bitmaps is what follows the id in the link
// extension: the deleted entries and then these, in the format of gitformat-bitmap(5).
func Replaced(bitmaps []byte) iter.Seq[uint64] {
	_, bitmaps = cutBitmap(bitmaps)
	words, _ := cutBitmap(bitmaps)
	return func(yield func(uint64) bool) {
		var place, literals uint64
		for rest := words; len(rest) > 0; rest = rest[8:] {
			bits, times := binary.BigEndian.Uint64(rest), uint64(1)
			if literals > 0 {
				literals--
			} else { // a bit, the number of words that it fills, and the number of plain words after them
				bits, times, literals = -(bits & 1), bits>>1&(1<<32-1), bits>>33
			}
			end := place + 64*times
			for ; bits != 0 && place < end; place++ {
				if bits>>(place%64)&1 != 0 && !yield(place) {
					return
				}
			}
			place = end
		}
	}
}

// cutBitmap returns the words of the first bitmap, or none if it is cut short.
func cutBitmap(data []byte) (words, rest []byte) {
	const heading, trailer = 8, 4
	if len(data) < heading {
		return nil, nil
	}
	end := heading + 8*uint64(binary.BigEndian.Uint32(data[4:]))
	if end+trailer > uint64(len(data)) {
		return nil, nil
	}
	return data[heading:end], data[end+trailer:]
}
