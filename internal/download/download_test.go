package download

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"kilogo/internal/config"
)

func TestCachedOutlivesItsSource(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "text") }))
	client, address := New(&config.Config{Dirs: config.Dirs{Cache: t.TempDir()}}), server.URL+"/a?token=dummy"
	if _, err := client.Get(t.Context(), address, 3); err == nil {
		t.Error("the limit did not hold")
	}
	if _, err := client.Cached(t.Context(), address, 4); err != nil {
		t.Fatal(err)
	}
	server.Close()
	path, _ := client.Place(address)
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-2*maxAge)); err != nil {
		t.Fatal(err)
	}
	if data, err := client.Cached(t.Context(), address, 4); string(data) != "text" || err == nil || strings.Contains(err.Error(), "dummy") {
		t.Errorf("with the source gone: %q, %v", data, err)
	}
	if data, err := client.Cached(t.Context(), address, 4); string(data) != "text" || err != nil {
		t.Errorf("the source was asked again at once: %q, %v", data, err)
	}
}
