package index

import (
	"errors"
	"strings"

	"kilogo/internal/index/outline"
	"kilogo/internal/index/words"
	"kilogo/internal/workspace"
)

// MaxResults is the most hits that a search returns.
const MaxResults = 1000

// Query is a question, or some code whose like is wanted.
type Query struct {
	Text  string
	Limit int
	// Within is the file or folder to search, as a Source names it; empty for all.
	Within string
	// Except is a file to leave out.
	Except string
}

func (q Query) covers(path string) bool {
	rest, ok := strings.CutPrefix(path, q.Within)
	return ok && path != q.Except && (q.Within == "" || rest == "" || rest[0] == '/')
}

// Hit is a chunk that a search found. Lines count from 1.
type Hit struct {
	Path       string // relative to the project's root, with slashes
	Start, End int
	Name       string // of the definition, if it is in one
	Text       string

	digest uint64
}

// Search ranks by words, and returns the best hits first. It never builds or changes the index, and
// finds nothing if there is none. Each hit's text is read from source, and a file that may not be
// seen, or has changed since the last Sync, is passed over.
func (x *Index) Search(source Source, query Query) ([]Hit, error) {
	return x.search(source, query, nil)
}

// search also ranks by meaning, if there are near chunks.
func (x *Index) search(source Source, query Query, near []nearChunk) ([]Hit, error) {
	query.Limit = min(query.Limit, MaxResults)
	hits, err := x.candidates(query, near)
	if err != nil {
		return nil, err
	}
	var shown []Hit
	files := map[string][]string{}
	for _, hit := range hits {
		if len(shown) >= query.Limit {
			break
		}
		lines, read := files[hit.Path]
		if !read {
			if lines, err = currentLines(source, hit.Path, hit.digest); err != nil {
				return nil, err
			}
			files[hit.Path] = lines
		}
		if lines != nil {
			hit.Text = strings.Join(lines[hit.Start-1:hit.End], "\n")
			shown = append(shown, hit)
		}
	}
	return shown, nil
}

// spare is how many more candidates are ranked than asked for, in case some cannot be shown.
const spare = 50

func (x *Index) candidates(query Query, near []nearChunk) ([]Hit, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if _, err := x.load(); err != nil || len(x.parts) == 0 || query.Limit <= 0 {
		return nil, err
	}
	r := newRanking(x.parts)
	for _, concept := range words.Question(query.Text) {
		r.add(concept)
	}
	best := r.best(query.Limit+spare, query.covers)
	if len(near) > 0 {
		best = fuse(best, x.byMeaning(near, query.covers))
	}
	var hits []Hit
	for _, c := range best[:min(len(best), query.Limit+spare)] {
		file, chunk := c.get(), c.part.Chunk(c.chunk)
		hits = append(hits, Hit{Path: file.Path, Start: int(chunk.Start), End: int(chunk.End), Name: label(file, chunk), digest: file.Digest})
	}
	return hits, nil
}

// currentLines returns a file's lines, or nil if it may not be seen or is not as it was indexed.
func currentLines(source Source, path string, digest uint64) ([]string, error) {
	content, err := source.ReadVisible(path, outline.MaxSize)
	if errors.Is(err, workspace.ErrNotVisible) || errors.Is(err, workspace.ErrTooLarge) {
		return nil, nil
	}
	if text := decode(content); err == nil && words.Hash(text) == digest {
		return strings.Split(text, "\n"), nil
	}
	return nil, err
}
