package index

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"kilogo/internal/index/outline"
	"kilogo/internal/index/segment"
	"kilogo/internal/workspace"
)

const (
	maxFiles   = 300_000
	maxWorkers = 4 // each holds a segment in the making, and perhaps a parser's process
)

// listed is a file as the walk found it.
type listed struct {
	path  string
	stamp uint64 // 0 if it cannot be relied on
}

// plan is what sets an index apart from the project.
type plan struct {
	read []listed
	gone map[string]bool // deleted, or hidden by now
}

// Sync makes the index fit the files that source shows: it reads those that are new or changed, and
// erases what it knows of all others. What it has done is kept if it is interrupted.
func (x *Index) Sync(ctx context.Context, source Source, progress Progress) error {
	files, err := survey(ctx, source)
	if err != nil {
		return err
	}
	if todo, litter, err := x.compare(files); err != nil || len(todo.read)+len(todo.gone)+len(litter) == 0 {
		return err
	}
	unlock, err := x.lock(ctx, textLock, progress)
	if err != nil {
		return err
	}
	defer unlock()
	todo, litter, err := x.compare(files) // whoever had the lock may have done the work
	if err != nil {
		return err
	}
	if err := x.register(); err != nil {
		return x.failed(err)
	}
	out := x.newWriter()
	if err := errors.Join(out.remove(litter...), x.tidy(out, todo.gone)); err != nil {
		return err
	}
	refused, err := read(ctx, source, todo.read, out, progress)
	if err != nil {
		return err
	}
	return x.tidy(out, refused)
}

// survey lists the files to index.
func survey(ctx context.Context, source Source) ([]listed, error) {
	paths, err := source.Visible(ctx, maxFiles)
	if err != nil {
		return nil, err
	}
	files, now := make([]listed, len(paths)), time.Now()
	var group sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for worker := range workers {
		group.Go(func() {
			stamper := stamper{root: source.Root()}
			defer stamper.close()
			for i := len(paths) * worker / workers; i < len(paths)*(worker+1)/workers; i++ {
				if !wanted(paths[i]) {
					continue
				}
				if stamp, changed, err := stamper.stat(paths[i]); err == nil && settled(changed, now) {
					files[i] = listed{paths[i], stamp}
				} else if err == nil {
					files[i] = listed{path: paths[i]}
				}
			}
		})
	}
	group.Wait()
	return slices.DeleteFunc(files, func(file listed) bool { return file.path == "" }), nil
}

// settled reports whether a further change would get a later time. A file system's clock moves in ticks.
func settled(changed, now time.Time) bool {
	tick := 20 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(changed).Abs() > tick
}

func mix(values ...uint64) (hash uint64) {
	for _, value := range values {
		hash = (hash ^ value) * 0x9e3779b97f4a7c15
		hash ^= hash >> 32
	}
	return hash | 1
}

func (x *Index) compare(files []listed) (todo plan, litter []string, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if litter, err = x.load(); err != nil {
		return plan{}, nil, err
	}
	known := 0
	for _, file := range files {
		e, ok := x.files[file.path]
		if ok {
			known++
		}
		if !ok || file.stamp == 0 || e.get().Stamp != file.stamp {
			todo.read = append(todo.read, file)
		}
	}
	if known < len(x.files) {
		todo.gone = make(map[string]bool, len(x.files))
		for path := range x.files {
			todo.gone[path] = true
		}
		for _, file := range files {
			delete(todo.gone, file.path)
		}
	}
	return todo, litter, nil
}

// read indexes files, and returns those that turned out not to be readable.
func read(ctx context.Context, source Source, files []listed, out *writer, progress Progress) (map[string]bool, error) {
	var next atomic.Int64
	var mu sync.Mutex
	done, refused := 0, map[string]bool{}
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), maxWorkers, (len(files)+7)/8) {
		group.Go(func() error {
			var builder segment.Builder
			var analyst analyst
			defer analyst.parser.Close()
			for i := next.Add(1) - 1; i < int64(len(files)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				content, err := source.ReadVisible(files[i].path, outline.MaxSize)
				readable := err == nil || errors.Is(err, workspace.ErrTooLarge)
				if readable {
					analyst.add(ctx, &builder, files[i], content)
				} else if !errors.Is(err, workspace.ErrNotVisible) {
					return errors.Join(err, out.write(&builder))
				}
				if builder.Full() {
					if err := out.write(&builder); err != nil {
						return err
					}
				}
				mu.Lock()
				if done++; !readable {
					refused[files[i].path] = true
				}
				progress("Indexing files", done, len(files))
				mu.Unlock()
			}
			return errors.Join(out.write(&builder), context.Cause(ctx))
		})
	}
	return refused, group.Wait()
}
