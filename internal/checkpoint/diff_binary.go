package checkpoint

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
)

// WritePatch writes what Patch returns, but with the content of a binary file, so that `git apply`
// takes it. Nothing is written if that content was not saved: the error is then [blob.ErrMissing].
func (c *Contents) WritePatch(w io.Writer, e Edit) error {
	out := bufio.NewWriter(w)
	parts := c.patchParts(e)
	contents := make([][]byte, len(parts))
	for i, part := range parts {
		if !part.binary {
			continue
		}
		// Without a copy, a state's id is no hash by which git could check it.
		if part.Before.Kind != tree.Absent && !part.Before.HasBlob() {
			return blob.ErrMissing
		}
		if part.After.Kind != tree.Absent {
			var err error
			if contents[i], err = c.Read(e.Path, part.After); err != nil {
				return fmt.Errorf("%w: %w", blob.ErrMissing, err)
			}
		}
	}
	for i, part := range parts {
		out.WriteString(part.heading) //nolint:errcheck // Flush reports it
		if part.binary {
			fmt.Fprintf(out, "index %x..%x\nGIT binary patch\n", part.Before.ID[:], part.After.ID[:])
			writeLiteral(out, contents[i])
		} else {
			out.WriteString(part.body) //nolint:errcheck // Flush reports it
		}
	}
	return out.Flush()
}

// writeLiteral writes data deflated, in git's base 85. A line starts with a letter for its number of bytes.
func writeLiteral(out *bufio.Writer, data []byte) {
	const (
		lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits  = "0123456789" + lengths + "!#$%&()*+-;<=>?@^_`{|}~"
	)
	var packed bytes.Buffer
	packer, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed) // the level is valid
	_, _ = packer.Write(data)                                 // a buffer takes all
	packer.Close()
	fmt.Fprintf(out, "literal %d\n", len(data))
	for chunk := range slices.Chunk(packed.Bytes(), len(lengths)) {
		line := append(out.AvailableBuffer(), lengths[len(chunk)-1])
		for group := range slices.Chunk(chunk, 4) {
			var padded [4]byte
			copy(padded[:], group)
			for n, weight := binary.BigEndian.Uint32(padded[:]), uint32(85*85*85*85); weight > 0; weight /= 85 {
				line = append(line, digits[n/weight%85])
			}
		}
		_, _ = out.Write(append(line, '\n')) // Flush reports it
	}
	fmt.Fprintln(out)
}
