package vectors

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"kilogo/internal/rest"
)

const page = 10_000

// Qdrant is a Store in one collection of a Qdrant server, 1.10 or later. Its points have no payload.
type Qdrant struct {
	Client               *http.Client
	URL, Key, Collection string
}

type object = map[string]any

// errNoCollection says that nothing has been stored yet.
var errNoCollection = errors.New("Qdrant has no such collection; check indexing.qdrant.url")

func (q Qdrant) call(ctx context.Context, method, path string, body, result any) error {
	call := rest.Call{Method: method, URL: strings.TrimRight(q.URL, "/") + "/collections/" + q.Collection + path, Body: body}
	if q.Key != "" {
		call.Header = http.Header{"Api-Key": {q.Key}}
	}
	err := call.Do(ctx, q.Client, &struct{ Result any }{result})
	switch status := rest.Status(err); {
	case err == nil:
		return nil
	case status == http.StatusNotFound && strings.Contains(err.Error(), q.Collection):
		return errNoCollection
	case status == http.StatusBadRequest && strings.Contains(err.Error(), "dimension error"):
		return ErrDimension
	}
	return fmt.Errorf("the vector store: %w; check indexing.qdrant", err)
}

func unlessMissing(err error) error {
	if errors.Is(err, errNoCollection) {
		return nil
	}
	return err
}

// Keys implements Store.
func (q Qdrant) Keys(ctx context.Context) (keys []uint64, err error) {
	request := object{"limit": page, "with_payload": false, "with_vector": false}
	for from := uint64(0); ; request["offset"] = from {
		var result struct {
			Points []Match
			Next   uint64 `json:"next_page_offset"`
		}
		if err := q.call(ctx, http.MethodPost, "/points/scroll", request, &result); err != nil {
			return nil, unlessMissing(err)
		}
		for _, point := range result.Points {
			keys = append(keys, point.Key)
		}
		if result.Next <= from {
			return keys, nil
		}
		from = result.Next
	}
}

// Add implements Store.
func (q Qdrant) Add(ctx context.Context, keys []uint64, vectors [][]float32) error {
	upsert := func() error {
		return q.call(ctx, http.MethodPut, "/points?wait=true", object{"batch": object{"ids": keys, "vectors": vectors}}, nil)
	}
	if err := upsert(); !errors.Is(err, errNoCollection) {
		return err
	}
	created := q.call(ctx, http.MethodPut, "", object{"vectors": object{"size": len(vectors[0]), "distance": "Cosine"}}, nil)
	err := upsert() // another batch may have created the collection first
	if err != nil && created != nil {
		return created
	}
	return err
}

// Remove implements Store.
func (q Qdrant) Remove(ctx context.Context, keys []uint64) error {
	for some := range slices.Chunk(keys, page) {
		if err := q.call(ctx, http.MethodPost, "/points/delete?wait=true", object{"points": some}, nil); err != nil {
			return unlessMissing(err)
		}
	}
	return nil
}

// Clear implements Store.
func (q Qdrant) Clear(ctx context.Context) error {
	return unlessMissing(q.call(ctx, http.MethodDelete, "", nil, nil))
}

// Nearest implements Store.
func (q Qdrant) Nearest(ctx context.Context, vector []float32, limit int, among []uint64) ([]Match, error) {
	request := object{"query": vector, "limit": limit, "with_payload": false}
	if among != nil {
		request["filter"] = object{"must": []object{{"has_id": among}}}
	}
	var result struct{ Points []Match }
	err := q.call(ctx, http.MethodPost, "/points/query", request, &result)
	return result.Points, unlessMissing(err)
}
