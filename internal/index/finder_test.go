package index

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kilogo/internal/config"
)

// topics is a model that knows what is fruit and what is a vehicle.
type topics struct {
	texts   atomic.Int32
	padding int
	stall   bool
	swapped bool
}

func (m *topics) Embed(ctx context.Context, texts []string, question bool) (vectors [][]float32, _ error) {
	if m.stall && !question {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	for _, text := range texts {
		count := func(a, b string) float32 { return float32(strings.Count(text, a) + strings.Count(text, b)) }
		vectors = append(vectors, append([]float32{count("apple", "fruit"), count("truck", "vehicle"), 0.1}, make([]float32, m.padding)...))
	}
	if m.swapped {
		for _, vector := range vectors {
			slices.Reverse(vector)
		}
	}
	if !question {
		m.texts.Add(int32(len(texts)))
	}
	return vectors, nil
}

func (p *project) finder(model *topics) Finder {
	return Finder{
		Index: p.Index, Source: p, Settings: config.Indexing{Enabled: new(true), Provider: "openai", SearchMinScore: 0.5}, Model: "topics",
		Embedder: func(context.Context) (Embedder, error) { return model, nil }, Mask: strings.Clone, Progress: silent,
	}
}

func (p *project) ask(f Finder, query Query) (found []string) {
	hits, note, err := f.Find(context.Background(), query)
	p.Check(err)
	for _, hit := range hits {
		found = append(found, hit.Path)
	}
	if note != "" {
		found = append(found, note)
	}
	return found
}

func TestBothRankingsCount(t *testing.T) {
	p := newProject(t, map[string]string{"meaning.txt": "apple", "words.txt": "ripe truck", "sub/both.txt": "a ripe apple from the tree", "neither.txt": "truck"})
	f := p.finder(&topics{})
	if found := p.ask(f, Query{Text: "ripe fruit"}); len(found) != 3 || found[0] != "sub/both.txt" {
		t.Error(found)
	}
	expect(t, p.ask(f, Query{Text: "fruit", Within: "sub"}), "sub/both.txt")
}

func TestVectorsFollowFilesAndModels(t *testing.T) {
	p, model := newProject(t, map[string]string{"a.txt": "apple", "b.txt": "truck"}), &topics{}
	f := p.finder(model)
	step := func(embedded, stored int, want ...string) {
		t.Helper()
		expect(t, p.ask(f, Query{Text: "fruit"}), want...)
		keys, err := p.vectors.Keys(t.Context())
		if p.Check(err); int(model.texts.Swap(0)) != embedded || len(keys) != stored {
			t.Errorf("%d vectors are stored", len(keys))
		}
	}
	step(2, 2, "a.txt")
	p.Put("a.txt", "\n\napple")
	step(0, 2, "a.txt")
	p.Put("a.txt", "no more")
	step(1, 3)
	f.Model = "other"
	step(2, 2)

	model.padding = 1
	step(0, 0, "Ranked by words alone: the model's vectors have changed their length, so the next search embeds the code anew")
	step(2, 2)
	model.padding = 2
	p.Put("a.txt", "apple")
	step(3, 2, "a.txt")

	// They are erased even after embeddings have been switched off.
	f.Settings.Enabled = nil
	p.Put(".kilocodeignore", "a.txt")
	step(0, 1)
	p.Check(os.Remove(p.Abs("b.txt")))
	step(0, 0, notIndexed)
}

func TestAnotherModelUnderTheSameNameIsNoticed(t *testing.T) {
	p, model := newProject(t, map[string]string{"a.txt": "apple", "b.txt": "truck"}), &topics{}
	f := p.finder(model)
	f.Settings.Provider = "openai-compatible"
	for _, model.swapped = range []bool{false, false, true, true} {
		expect(t, p.ask(f, Query{Text: "fruit"}), "a.txt")
	}
	if embedded := model.texts.Load(); embedded != 4 {
		t.Errorf("%d chunks were embedded", embedded)
	}
}

func TestASlowServiceDoesNotHoldUpASearch(t *testing.T) {
	files := map[string]string{}
	for i := range 20 {
		files[fmt.Sprint(i)] = "truck"
	}
	p, model := newProject(t, files), &topics{stall: true}
	f := p.finder(model)
	f.Patience = 50 * time.Millisecond
	if found := p.ask(f, Query{Text: "truck", Limit: 1}); len(found) != 2 || !strings.Contains(found[1], "0% of the code is embedded") {
		t.Error(found)
	}
}

func TestARepeatedChunkCountsOnceItHasAVector(t *testing.T) {
	const twin = "\nfunc init() {\n\tapple()\n\tb()\n\tc()\n}\n"
	p, model := newProject(t, map[string]string{"a.go": "package a\n" + twin + twin}), &topics{}
	f := p.finder(model)
	coverage := func() Coverage {
		covered, err := f.Coverage(t.Context())
		p.Check(err)
		return covered
	}
	p.sync()
	before := coverage()
	p.Check(f.Build(t.Context()))
	expect(t, []Coverage{before, coverage()}, Coverage{0, 3}, Coverage{3, 3})
	f.Model = "other"
	p.Check(f.Build(t.Context()))
	if keys, err := p.vectors.Keys(t.Context()); len(keys) != 2 || model.texts.Load() != 4 {
		t.Errorf("%d texts were embedded, and %d vectors are stored: %v", model.texts.Load(), len(keys), err)
	}
}

func TestAScopeThatIsNotIndexedIsNotTakenForNoMatch(t *testing.T) {
	p := newProject(t, map[string]string{".gitignore": "built", "built/a.txt": "apple", "node_modules/a.txt": "apple", "src/a.txt": "truck"})
	f := Finder{Index: p.Index, Source: p, Progress: silent}
	expect(t, p.ask(f, Query{Text: "apple", Within: "src"}))
	for _, within := range []string{"built", "node_modules/a.txt"} {
		expect(t, p.ask(f, Query{Text: "apple", Within: within}), notIndexed)
	}
}
