package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"kilogo/internal/clip"
	"kilogo/internal/index/segment"
	"kilogo/internal/index/vectors"
	"kilogo/internal/index/words"
)

const (
	defaultBatch = 60
	requests     = 4    // at once
	maxEmbedded  = 1600 // bytes of a chunk or a question: about what the smallest models take
)

// A vector's key has the hash of its file's path in the high half, so that the vectors of a file
// can be erased, and that of the chunk's text and the model in the low half. A chunk that has
// moved within its file, or comes back with a branch, thus keeps its vector.
func pathKey(path string) uint32 { return uint32(mix(words.Hash(path))>>32) | 1 }

func chunkKey(path uint32, chunk segment.Chunk, model uint32) uint64 {
	return uint64(path)<<32 | uint64(chunk.Digest^model)
}

func (f Finder) modelKey() uint32 {
	return uint32(mix(words.Hash(fmt.Sprint(f.Settings.Provider, f.Model, f.Settings.Dimension))) >> 32)
}

func (f Finder) store() vectors.Store {
	if f.Settings.VectorStore != "qdrant" {
		return f.Index.vectors
	}
	host, _ := os.Hostname() // it only keeps apart the users of a shared server
	return vectors.Qdrant{
		Client: f.Client, URL: cmp.Or(f.Settings.Qdrant.URL, "http://localhost:6333"), Key: f.Settings.Qdrant.APIKey,
		Collection: fmt.Sprintf("kilogo-%016x", words.Hash(host+f.Index.dir)),
	}
}

// eachFile calls visit, with the index locked, in the order of the paths.
func (x *Index) eachFile(visit func(entry)) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	_, err := x.load()
	for _, path := range slices.Sorted(maps.Keys(x.files)) {
		visit(x.files[path])
	}
	return err
}

// lost returns the keys whose files the index does not have.
func (x *Index) lost(keys []uint64) ([]uint64, error) {
	paths := map[uint32]bool{}
	err := x.eachFile(func(e entry) { paths[pathKey(e.get().Path)] = true })
	return slices.DeleteFunc(slices.Clone(keys), func(key uint64) bool { return paths[uint32(key>>32)] }), err
}

// eraseVectorsOfLostFiles does so in the embedded store, even if that is no longer in use.
func (x *Index) eraseVectorsOfLostFiles(ctx context.Context) error {
	keys, err := x.vectors.Keys(ctx)
	if err == nil && len(keys) > 0 {
		keys, err = x.lost(keys)
	}
	if err != nil || len(keys) == 0 {
		return err
	}
	unlock, err := x.lock(ctx, vectorLock, silent)
	if err != nil {
		return err
	}
	defer unlock()
	return x.vectors.Remove(ctx, keys)
}

// Coverage says how many of the chunks have a vector.
type Coverage struct{ Embedded, Chunks int }

// pending is a file with chunks that have no vector.
type pending struct {
	path   string
	digest uint64
	chunks []segment.Chunk
}

// audit compares the store with the index. Unused are the keys of no current chunk.
func (f Finder) audit(ctx context.Context) (covered Coverage, todo []pending, unused []uint64, err error) {
	keys, err := f.store().Keys(ctx)
	if err != nil {
		return covered, nil, nil, err
	}
	used, planned, model := make(map[uint64]bool, len(keys)), map[uint64]bool{}, f.modelKey()
	for _, key := range keys {
		used[key] = false
	}
	err = f.Index.eachFile(func(e entry) {
		file := e.get()
		lacking, path := pending{path: file.Path, digest: file.Digest}, pathKey(file.Path)
		for i := range file.Chunks {
			chunk := e.part.Chunk(file.First + i)
			key := chunkKey(path, chunk, model)
			if _, stored := used[key]; stored {
				used[key] = true
				covered.Embedded++
			} else if !planned[key] { // a file may have a chunk twice
				planned[key], lacking.chunks = true, append(lacking.chunks, chunk)
			}
		}
		if covered.Chunks += int(file.Chunks); lacking.chunks != nil {
			todo = append(todo, lacking)
		}
	})
	return covered, todo, slices.DeleteFunc(keys, func(key uint64) bool { return used[key] }), err
}

// Coverage changes nothing.
func (f Finder) Coverage(ctx context.Context) (Coverage, error) {
	covered, _, _, err := f.audit(ctx)
	return covered, err
}

// surplus returns those of the unused keys that are not worth keeping for a branch's return.
func (f Finder) surplus(unused []uint64, covered Coverage) ([]uint64, error) {
	if len(unused) == 0 || len(unused) > 200+covered.Chunks/4 || covered.Embedded == 0 {
		return unused, nil
	}
	return f.Index.lost(unused)
}

// embed gives each chunk a vector. What it has done is kept if it fails.
func (f Finder) embed(ctx context.Context) (Coverage, error) {
	if err := f.forgetAnotherModel(ctx); err != nil {
		return Coverage{}, err
	}
	covered, todo, unused, err := f.audit(ctx)
	if err == nil {
		unused, err = f.surplus(unused, covered)
	}
	if err != nil || len(todo)+len(unused) == 0 {
		return covered, err
	}
	unlock, err := f.Index.lock(ctx, embeddingLock, f.Progress)
	if err != nil {
		return covered, err
	}
	defer unlock()
	if covered, err = f.catchUp(ctx); errors.Is(err, vectors.ErrDimension) {
		if err = f.write(ctx, func(store vectors.Store) error { return store.Clear(ctx) }); err == nil {
			return f.catchUp(ctx)
		}
	}
	return covered, err
}

// write changes the store while no other writer does.
func (f Finder) write(ctx context.Context, change func(vectors.Store) error) error {
	unlock, err := f.Index.lock(ctx, vectorLock, silent)
	if err != nil {
		return err
	}
	defer unlock()
	return change(f.store())
}

func (f Finder) catchUp(ctx context.Context) (Coverage, error) {
	covered, todo, unused, err := f.audit(ctx)
	if err == nil {
		unused, err = f.surplus(unused, covered)
	}
	if err == nil && len(unused) > 0 {
		err = f.write(ctx, func(store vectors.Store) error { return store.Remove(ctx, unused) })
	}
	if err != nil || len(todo) == 0 {
		return covered, err
	}
	embedder, err := f.Embedder(ctx)
	if err != nil {
		return covered, err
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requests)
	err = f.batches(ctx, todo, func(keys []uint64, texts []string) {
		group.Go(func() error {
			embedded, err := embedder.Embed(ctx, texts, false)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			paid := context.WithoutCancel(ctx) // they have been paid for
			if err := f.write(paid, func(store vectors.Store) error { return store.Add(paid, keys, embedded) }); err != nil {
				return err
			}
			covered.Embedded += len(keys)
			f.Progress("Embedding chunks", covered.Embedded, covered.Chunks)
			return nil
		})
	})
	err = cmp.Or(group.Wait(), err)
	return covered, err
}

// batches reads each file just before it is sent, so that the rules of that moment hold.
func (f Finder) batches(ctx context.Context, todo []pending, send func(keys []uint64, texts []string)) error {
	var keys []uint64
	var texts []string
	size, model := cmp.Or(f.Settings.EmbeddingBatchSize, defaultBatch), f.modelKey()
	for _, file := range todo {
		lines, err := currentLines(f.Source, file.path, file.digest)
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		if lines == nil {
			continue
		}
		for _, chunk := range file.chunks {
			keys = append(keys, chunkKey(pathKey(file.path), chunk, model))
			texts = append(texts, f.embeddable(file.path+"\n"+strings.Join(lines[chunk.Start-1:chunk.End], "\n")))
			if len(keys) == size {
				send(keys, texts)
				keys, texts = nil, nil
			}
		}
	}
	if keys != nil {
		send(keys, texts)
	}
	return nil
}

// embeddable spends no tokens on indentation.
func (f Finder) embeddable(text string) string {
	text = strings.Join(strings.Fields(f.Mask(text)), " ")
	return clip.Start(text, maxEmbedded)
}

// ask returns the chunks in the query's scope that are nearest to it, nearest first.
func (f Finder) ask(ctx context.Context, query Query) ([]nearChunk, error) {
	embedder, err := f.Embedder(ctx)
	if err != nil {
		return nil, err
	}
	embedded, err := embedder.Embed(ctx, []string{f.embeddable(query.Text)}, true)
	if err != nil {
		return nil, err
	}
	var among []uint64
	model := f.modelKey()
	if query.Within != "" {
		err := f.Index.eachFile(func(e entry) {
			for i := uint32(0); i < e.get().Chunks && query.covers(e.get().Path); i++ {
				among = append(among, chunkKey(pathKey(e.get().Path), e.part.Chunk(e.get().First+i), model))
			}
		})
		if err != nil || among == nil {
			return nil, err
		}
	}
	matches, err := f.store().Nearest(ctx, embedded[0], 2*(min(query.Limit, MaxResults)+spare), among)
	if errors.Is(err, vectors.ErrDimension) { // the server has another model under the same name
		err = errors.Join(fmt.Errorf("%w, so the next search embeds the code anew", err), f.write(ctx, func(store vectors.Store) error { return store.Clear(ctx) }))
	}
	var near []nearChunk
	for _, match := range matches {
		if float64(match.Score) >= f.Settings.SearchMinScore {
			near = append(near, nearChunk{path: uint32(match.Key >> 32), digest: uint32(match.Key) ^ model, cosine: match.Score})
		}
	}
	return near, err
}
