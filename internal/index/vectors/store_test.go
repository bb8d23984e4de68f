package vectors

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"kilogo/internal/testenv"
)

func exactCosine(a, b []float32) float32 {
	var ab, aa, bb float32
	for i := range a {
		ab, aa, bb = ab+a[i]*b[i], aa+a[i]*a[i], bb+b[i]*b[i]
	}
	return ab / float32(math.Sqrt(float64(aa*bb)))
}

// mockQdrant follows Qdrant's REST reference, refuses fields that are not in it, and gives two points a page.
func mockQdrant(t *testing.T) Qdrant {
	var mu sync.Mutex
	var points map[uint64][]float32
	size, mux := 0, http.NewServeMux()
	type body struct {
		Vectors *struct {
			Size     int
			Distance string
		}
		Batch struct {
			IDs     []uint64
			Vectors [][]float32
		}
		Points []uint64
		Query  []float32
		Filter struct {
			Must []struct {
				HasID []uint64 `json:"has_id"`
			}
		}
		Limit       int
		Offset      uint64
		WithPayload bool `json:"with_payload"`
		WithVector  bool `json:"with_vector"`
	}
	route := func(pattern string, answer func(body) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			var in body
			decoder := json.NewDecoder(r.Body)
			decoder.DisallowUnknownFields()
			writes := strings.HasSuffix(r.URL.Path, "/points") || strings.HasSuffix(r.URL.Path, "/delete")
			switch err := decoder.Decode(&in); {
			case r.Header.Get("api-key") != "qdrant-key":
				http.Error(w, "Invalid API key or JWT", http.StatusUnauthorized)
			case err != nil && r.Method != http.MethodDelete, writes && r.URL.RawQuery != "wait=true":
				t.Errorf("%s: %v", r.URL, err)
			case points == nil && in.Vectors == nil:
				http.Error(w, "{\"status\":{\"error\":\"Not found: Collection `code` doesn't exist!\"}}", http.StatusNotFound)
			case slices.ContainsFunc(append(in.Batch.Vectors, in.Query), func(v []float32) bool { return v != nil && len(v) != size }):
				http.Error(w, `{"status":{"error":"Wrong input: Vector dimension error: expected dim: 3, got 2"}}`, http.StatusBadRequest)
			default:
				testenv.Must(t, json.NewEncoder(w).Encode(object{"result": answer(in), "status": "ok", "time": 0.1}))
			}
		})
	}
	route("PUT /collections/code", func(in body) any {
		if points, size = map[uint64][]float32{}, in.Vectors.Size; in.Vectors.Distance != "Cosine" {
			t.Error(in.Vectors)
		}
		return true
	})
	route("DELETE /collections/code", func(body) any { points = nil; return true })
	route("PUT /collections/code/points", func(in body) any {
		for i, id := range in.Batch.IDs {
			points[id] = in.Batch.Vectors[i]
		}
		return object{"status": "completed"}
	})
	route("POST /collections/code/points/delete", func(in body) any {
		maps.DeleteFunc(points, func(id uint64, _ []float32) bool { return slices.Contains(in.Points, id) })
		return object{"status": "completed"}
	})
	route("POST /collections/code/points/scroll", func(in body) any {
		result := object{"next_page_offset": nil}
		var found []object
		for _, id := range slices.Sorted(maps.Keys(points)) {
			if len(found) == 2 {
				result["next_page_offset"] = id
				break
			} else if id >= in.Offset {
				found = append(found, object{"id": id})
			}
		}
		result["points"] = found
		return result
	})
	route("POST /collections/code/points/query", func(in body) any {
		var found []Match
		for id, vector := range points {
			if in.Filter.Must == nil || slices.Contains(in.Filter.Must[0].HasID, id) {
				found = append(found, Match{id, exactCosine(vector, in.Query)})
			}
		}
		slices.SortFunc(found, func(a, b Match) int { return cmp.Compare(b.Score, a.Score) })
		return object{"points": found[:min(in.Limit, len(found))]}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return Qdrant{Client: server.Client(), URL: server.URL + "/", Key: "qdrant-key", Collection: "code"}
}

func TestStores(t *testing.T) {
	path, qdrant := filepath.Join(t.TempDir(), "vectors"), mockQdrant(t)
	// The reader stands for another process.
	for name, pair := range map[string][2]Store{"file": {&File{Path: path}, &File{Path: path}}, "qdrant": {qdrant, qdrant}} {
		t.Run(name, func(t *testing.T) {
			writer, reader, ctx := pair[0], pair[1], t.Context()
			const large = math.MaxUint64 - 1 // more than a float holds
			expect := func(among []uint64, all int, want ...uint64) {
				t.Helper()
				matches, err := reader.Nearest(ctx, []float32{2, 0, 0}, 2, among)
				keys, keysErr := reader.Keys(ctx)
				testenv.Must(t, errors.Join(err, keysErr))
				if len(keys) != all || !slices.EqualFunc(matches, want, func(m Match, key uint64) bool { return m.Key == key }) {
					t.Errorf("got %v of %v, want %v of %d", matches, keys, want, all)
				}
			}
			expect(nil, 0)
			testenv.Must(t, errors.Join(writer.Remove(ctx, []uint64{1}), writer.Clear(ctx)))
			testenv.Must(t, writer.Add(ctx, []uint64{1, 2, large}, [][]float32{{9, 9, 0}, {-1, 0, 0}, {0.1, 0, 0}}))
			expect(nil, 3, large, 1)
			expect([]uint64{2}, 3, 2)
			testenv.Must(t, errors.Join(writer.Remove(ctx, []uint64{large}), writer.Add(ctx, []uint64{4}, [][]float32{{0, 1, 0}})))
			expect(nil, 3, 1, 4)
			_, err := reader.Nearest(ctx, []float32{1, 0}, 1, nil)
			if !errors.Is(err, ErrDimension) || !errors.Is(writer.Add(ctx, []uint64{5}, [][]float32{{1, 0}}), ErrDimension) {
				t.Errorf("another length: %v", err)
			}
			testenv.Must(t, writer.Clear(ctx))
			expect(nil, 0)
			testenv.Must(t, writer.Add(ctx, []uint64{5}, [][]float32{{1, 0}}))
		})
	}
	qdrant.Key = "wrong"
	if _, err := qdrant.Keys(t.Context()); err == nil || !strings.Contains(err.Error(), "indexing.qdrant") {
		t.Errorf("a wrong key: %v", err)
	}
}

func TestDamageCostsOnlyItsRecords(t *testing.T) {
	path := filepath.Join(t.TempDir(), "vectors")
	testenv.Must(t, (&File{Path: path}).Add(t.Context(), []uint64{1, 2, 3}, [][]float32{{1}, {1}, {1}}))
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	data[headerSize+8] ^= 1
	for want, content := range map[int][]byte{2: data[:len(data)-1], 1: append([]byte("kgv0"), data[4:]...)} {
		testenv.Must(t, os.WriteFile(path, content, 0o600))
		testenv.Must(t, (&File{Path: path}).Add(t.Context(), []uint64{4}, [][]float32{{1}}))
		if keys, err := (&File{Path: path}).Keys(t.Context()); len(keys) != want || keys[0] != 4 {
			t.Errorf("got %v, %v", keys, err)
		}
	}
}

func TestTheShortlistHoldsTheNearest(t *testing.T) {
	random, store := rand.New(rand.NewPCG(1, 1)), &File{Path: filepath.Join(t.TempDir(), "vectors")}
	var keys []uint64
	var vectors [][]float32
	for i := range 4 * shortlist {
		vector := make([]float32, 128)
		for j := range vector {
			if vector[j] = float32(random.NormFloat64()); i > 0 && i%1500 == 0 { // a cosine of about 0.6
				vector[j] += 0.75 * vectors[0][j]
			}
		}
		keys, vectors = append(keys, uint64(i)), append(vectors, vector)
	}
	testenv.Must(t, store.Add(t.Context(), keys[1:], vectors[1:]))
	matches, err := store.Nearest(t.Context(), vectors[0], 20, nil)
	testenv.Must(t, err)
	slices.SortFunc(keys, func(a, b uint64) int {
		return cmp.Compare(exactCosine(vectors[0], vectors[b]), exactCosine(vectors[0], vectors[a]))
	})
	for _, key := range keys[1:11] {
		i := slices.IndexFunc(matches, func(m Match) bool { return m.Key == key })
		if i < 0 || math.Abs(float64(matches[i].Score-exactCosine(vectors[0], vectors[key]))) > 0.01 {
			t.Errorf("%d is not in %v", key, matches)
		}
	}
}
