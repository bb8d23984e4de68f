// Package vectors keeps embeddings under numeric keys, and finds those nearest to another.
package vectors

import (
	"context"
	"errors"
)

// ErrDimension says that a vector's length is not that of those in the store.
var ErrDimension = errors.New("the model's vectors have changed their length")

// Match is a key, and the cosine of its vector with the one sought.
type Match struct {
	Key   uint64  `json:"id"`
	Score float32 `json:"score"`
}

// Store is safe for concurrent use. Writers in several processes must take turns.
type Store interface {
	Keys(ctx context.Context) ([]uint64, error)
	// Add stores vectors of one length under keys that are new, and not 0.
	Add(ctx context.Context, keys []uint64, vectors [][]float32) error
	// Remove erases vectors.
	Remove(ctx context.Context, keys []uint64) error
	// Clear erases all, after which the vectors may have another length.
	Clear(ctx context.Context) error
	// Nearest returns the best matches first. Unless among is nil, only those keys count.
	Nearest(ctx context.Context, vector []float32, limit int, among []uint64) ([]Match, error)
}
