package index

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"path/filepath"

	"kilogo/internal/atomicfile"
	"kilogo/internal/index/vectors"
)

// forgetAnotherModel clears the store if the server now has another model under the same name, as
// one's own servers can. Its vectors would be compared with the old ones, to no sense and no error.
func (f Finder) forgetAnotherModel(ctx context.Context) error {
	if f.Settings.Provider != "openai-compatible" && f.Settings.Provider != "ollama" {
		return nil
	}
	embedder, err := f.Embedder(ctx)
	if err != nil {
		return err
	}
	now, err := embedder.Embed(ctx, []string{"Is this the same model?"}, true)
	if err != nil {
		return err
	}
	file := filepath.Join(f.Index.dir, "probe")
	return f.write(ctx, func(store vectors.Store) error {
		var before []float32
		if data, err := os.ReadFile(file); err == nil && json.Unmarshal(data, &before) == nil {
			if alike(before, now[0]) {
				return nil
			}
			if err := store.Clear(ctx); err != nil {
				return err
			}
		}
		data, err := json.Marshal(now[0])
		if err != nil {
			return err
		}
		return atomicfile.Write(file, data)
	})
}

// alike allows for the rounding that differs from run to run.
func alike(a, b []float32) bool {
	var distance, length float64
	for i := range min(len(a), len(b)) {
		distance, length = distance+math.Pow(float64(a[i]-b[i]), 2), length+math.Pow(float64(a[i]), 2)
	}
	return len(a) == len(b) && distance <= 0.1*length
}
