package index

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// The locks. That of the vectors is held for one write, and not for all of the embedding, so that
// erasing a hidden file's vectors need not wait for a long build.
const (
	textLock      = "text.lock"
	embeddingLock = "embedding.lock"
	vectorLock    = "vectors.lock"
)

// lock keeps other writers out, in this process too. The kernel lifts it if the process dies.
func (x *Index) lock(ctx context.Context, name string, progress Progress) (unlock func(), err error) {
	if err := os.MkdirAll(x.dir, 0o700); err != nil {
		return nil, x.failed(err)
	}
	lock := flock.New(filepath.Join(x.dir, name))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		progress("Waiting for another build of this index", 0, 0)
		_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if ctx.Err() != nil {
		lock.Close()
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, x.failed(err)
	}
	return func() { lock.Close() }, nil
}

// locked reports whether somebody holds a lock.
func (x *Index) locked(name string) bool {
	lock := flock.New(filepath.Join(x.dir, name), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
