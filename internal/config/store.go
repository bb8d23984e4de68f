package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"kilogo/internal/atomicfile"
)

// withLock runs change while no other process changes a file in file's folder.
func withLock(file string, change func() error) error {
	dir := filepath.Dir(file)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	lock := flock.New(filepath.Join(dir, ".lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s, so nothing was changed: %w", lock.Path(), err)
	}
	return errors.Join(change(), lock.Close())
}

// replaceFile gives file new content all at once. It writes through a link, which is how people
// keep their configuration in a repository.
func replaceFile(file string, data []byte) error {
	target, _ := filepath.EvalSymlinks(file) // empty for a new file
	if err := atomicfile.Write(cmp.Or(target, file), data); err != nil {
		return fmt.Errorf("%s was not changed: %w", file, err)
	}
	return nil
}
