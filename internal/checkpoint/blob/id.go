// Package blob stores content under its hash, in one folder. Many processes may add to the folder at
// once, since each writes files of its own.
//
// Small blobs are joined in segments: NAME.data holds their bytes, and NAME.list their ids and sizes.
// A large blob is the file ID-SIZE.large. If that is a git pack, ID-SIZE.idx may hold its index, and
// every object in the pack then counts as stored.
package blob

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"hash"
	"strconv"
)

// MaxSmall is the size up to which a blob is handled in memory and stored in a segment.
const MaxSmall = 1 << 20

// ID names content as git names a blob, so that a file is found in git's packs exactly when they
// hold its very bytes, whatever filters and line endings are configured.
type ID [sha1.Size]byte

// Sum returns the ID of data.
func Sum(data []byte) (id ID) {
	h := NewHash(int64(len(data)))
	h.Write(data)
	h.Sum(id[:0])
	return id
}

// NewHash returns a hash whose sum, after size bytes, is their ID.
func NewHash(size int64) hash.Hash {
	h := sha1.New()
	h.Write(append(strconv.AppendInt([]byte("blob "), size, 10), 0))
	return h
}

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return fmt.Errorf("%q is no blob id", text)
	}
	_, err := hex.Decode(id[:], text)
	return err
}

func largeName(id ID, size int64) string { return fmt.Sprintf("%x-%d", id[:], size) }
