// Package webapp serves the web app's files, which `npm run build` in web/ has made and compressed.
package webapp

import (
	"bytes"
	"compress/gzip"
	"embed"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed dist
var dist embed.FS

const (
	// appPolicy lets the page talk to this server alone. Trusted Types with no policy leave it no way
	// to turn a string into HTML or script.
	appPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; frame-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
	// diagramPolicy is for Mermaid, which needs inline styles. It gets no origin, and so no credential,
	// and no network. The page narrows script-src to the hash of its one script.
	diagramPolicy = "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)

// Serve answers GET / and GET /assets/NAME.
func Serve(w http.ResponseWriter, r *http.Request) {
	name, policy := strings.TrimPrefix(r.URL.Path, "/assets/"), appPolicy
	switch name {
	case "/":
		name = "index.html"
	case "diagram.html":
		policy = diagramPolicy
	}
	content, err := dist.ReadFile("dist/" + name + ".gz")
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("ETag", fmt.Sprintf(`W/"%x-%x"`, len(content), crc32.ChecksumIEEE(content)))
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
	} else if content, err = decompress(content); err != nil {
		http.Error(w, "this build of kilogo is damaged; install it again", http.StatusInternalServerError)
		return
	}
	header.Set("Content-Type", contentType(name))
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
	header.Add("Vary", "Accept-Encoding")
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

func decompress(content []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// contentType does not ask package mime, whose answers depend on the machine's tables.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return "text/plain; charset=utf-8"
}
