//go:build e2e && unix

// Package real runs the real binary against real model servers, which .ci/real-parts installs.
//
// The model is tiny, so the tests judge what passes between kilogo and the server, and not whether
// an answer is any good.
package real

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

const smallModel = "models/SmolLM2-135M-Instruct.gguf"

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// part returns the path of something that .ci/real-parts installed.
func part(t testing.TB, name string) string {
	t.Helper()
	cache := os.Getenv("KILOGO_E2E_CACHE")
	if !filepath.IsAbs(cache) {
		cache = filepath.Join("../..", cmp.Or(cache, ".cache"))
	}
	path, err := filepath.Abs(filepath.Join(cache, name))
	must(t, err)
	_, err = os.Stat(path)
	testenv.Need(t, err == nil, path+", which .ci/real-parts installs")
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
