package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"kilogo/internal/config"
)

const (
	defaultResults = 8
	notIndexed     = "Nothing there is in the index, which leaves out ignored, private, installed and large files; use grep"
)

// Embedder returns a vector for each text, all of one length.
type Embedder interface {
	Embed(ctx context.Context, texts []string, question bool) ([][]float32, error)
}

// Finder uses an index for one asker, as the settings say.
type Finder struct {
	Index    *Index
	Source   Source
	Settings config.Indexing
	// Model names the model that Embedder opens. Neither is used unless Settings.Embeds.
	Model    string
	Embedder func(context.Context) (Embedder, error)
	Client   *http.Client        // for Qdrant
	Mask     func(string) string // takes credentials out of what is embedded
	Progress Progress
	// Patience is how long Find may spend on embedding; 0 for as long as it takes.
	Patience time.Duration
}

// visible narrows the source's files to the extensions in the settings.
func (f Finder) visible() Source {
	if len(f.Settings.FileExtensions) == 0 {
		return f.Source
	}
	return withExtensions{f.Source, f.Settings.FileExtensions}
}

type withExtensions struct {
	Source
	extensions []string
}

func (s withExtensions) Visible(ctx context.Context, limit int) ([]string, error) {
	paths, err := s.Source.Visible(ctx, limit)
	return slices.DeleteFunc(paths, func(file string) bool {
		own := strings.TrimPrefix(path.Ext(file), ".")
		return !slices.ContainsFunc(s.extensions, func(listed string) bool {
			return strings.EqualFold(own, strings.TrimLeft(strings.TrimSpace(listed), "*."))
		})
	}), err
}

// Sync brings the words and definitions up to date, and contacts nothing.
func (f Finder) Sync(ctx context.Context) error {
	if err := f.Index.Sync(ctx, f.visible(), f.Progress); err != nil {
		return err
	}
	return f.Index.eraseVectorsOfLostFiles(ctx)
}

// Behind returns the number of files that the next Sync will read or erase.
func (f Finder) Behind(ctx context.Context) (int, error) {
	files, err := survey(ctx, f.visible())
	if err != nil {
		return 0, err
	}
	todo, _, err := f.Index.compare(files)
	return len(todo.read) + len(todo.gone), err
}

// Build brings the whole index up to date.
func (f Finder) Build(ctx context.Context) error {
	if err := f.Sync(ctx); err != nil || !f.Settings.Embeds() {
		return err
	}
	_, err := f.embed(ctx)
	return err
}

// Find brings the index up to date and searches it. If embeddings are wanted and cannot be had, it
// ranks by words alone, and the note says why. The note also tells of a scope that is not indexed.
func (f Finder) Find(ctx context.Context, query Query) (hits []Hit, note string, err error) {
	if err := f.Sync(ctx); err != nil {
		return nil, "", err
	}
	query.Limit = cmp.Or(query.Limit, f.Settings.SearchMaxResults, defaultResults)
	var near []nearChunk
	if f.Settings.Embeds() {
		if near, err = f.nearest(ctx, query); ctx.Err() != nil {
			return nil, "", context.Cause(ctx)
		} else if err != nil {
			note = "Ranked by words alone: " + err.Error()
		}
	}
	if hits, err = f.Index.search(f.Source, query, near); err != nil || len(hits) > 0 {
		return hits, note, err
	}
	indexed := false
	err = f.Index.eachFile(func(e entry) { indexed = indexed || e.get().Chunks > 0 && query.covers(e.get().Path) })
	if !indexed {
		note = notIndexed
	}
	return nil, note, err
}

var errImpatient = errors.New("out of time")

// nearest embeds what is new, and returns the chunks that are nearest in meaning to the query.
func (f Finder) nearest(ctx context.Context, query Query) ([]nearChunk, error) {
	patient := func() (context.Context, context.CancelFunc) {
		if f.Patience == 0 {
			return context.WithCancel(ctx)
		}
		return context.WithTimeoutCause(ctx, f.Patience, errImpatient)
	}
	embedding, cancel := patient()
	defer cancel()
	covered, err := f.embed(embedding)
	if err != nil && !errors.Is(context.Cause(embedding), errImpatient) {
		return nil, err
	}
	// With more missing, the chunks that happened to come first would be favored.
	if percent := 100 * covered.Embedded / max(1, covered.Chunks); err != nil && percent < 90 {
		return nil, fmt.Errorf("%d%% of the code is embedded so far. Each search adds to that, and `kilogo index build` finishes it", percent)
	}
	asking, cancel := patient()
	defer cancel()
	near, err := f.ask(asking, query)
	if errors.Is(context.Cause(asking), errImpatient) {
		return nil, fmt.Errorf("%s did not answer within %v", f.Model, f.Patience)
	}
	return near, err
}
