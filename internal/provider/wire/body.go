package wire

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"slices"
)

// Object is a JSON object. Its keys are encoded in sorted order, so equal objects give equal bytes.
type Object = map[string]any

// JSON encodes v, which must be made of values that JSON can hold.
func JSON(v any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Body is a JSON object that ends in a list, spliced from pieces that are already encoded. The
// pieces are neither copied nor scanned, so the cost of a step hardly grows with the history.
type Body struct {
	pieces [][]byte
	size   int64
	listed bool // the list has an item
	whole  bool // it has no open list
}

// NewBody starts an object with the members of settings and of the encoded object preamble, and
// opens the list.
func NewBody(settings Object, preamble []byte, list string) *Body {
	b := &Body{}
	b.Append([]byte("{"))
	for _, object := range [][]byte{JSON(settings), preamble} {
		if len(object) > len("{}") {
			b.Append(object[1:len(object)-1], comma)
		}
	}
	b.Append([]byte(`"` + list + `":[`))
	return b
}

var comma = []byte(",")

// Item adds an item to the list, unless it is empty.
func (b *Body) Item(item []byte) {
	if len(item) == 0 {
		return
	}
	if b.listed {
		b.Append(comma)
	}
	b.listed = true
	b.Append(item)
}

// MarkedItem adds a message whose last member is a list of blocks. If marked, it asks Claude to
// cache everything up to its last block.
func (b *Body) MarkedItem(message []byte, marked bool) {
	const end = "}]}"
	if !marked || !bytes.HasSuffix(message, []byte(end)) {
		b.Item(message)
		return
	}
	b.Item(message[:len(message)-len(end)])
	b.Append([]byte(`,"cache_control":{"type":"ephemeral"}` + end))
}

// Append continues the last item.
func (b *Body) Append(pieces ...[]byte) {
	for _, piece := range pieces {
		b.pieces = append(b.pieces, piece)
		b.size += int64(len(piece))
	}
}

func (b *Body) close() {
	if !b.whole {
		b.Append([]byte("]}"))
	}
}

func (b *Body) open() (io.ReadCloser, error) {
	pieces := net.Buffers(slices.Clone(b.pieces)) // reading consumes the slice
	return io.NopCloser(&pieces), nil
}

// Join encodes values as consecutive items of a list.
func Join[T any](values []T) []byte {
	if len(values) == 0 {
		return nil
	}
	list := JSON(values)
	return list[1 : len(list)-1]
}
