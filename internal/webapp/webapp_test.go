package webapp

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func get(path string, headers ...string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	Serve(reply, request)
	return reply
}

func TestPageNamesOnlyEmbeddedFiles(t *testing.T) {
	reply := get("/")
	if policy := reply.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("its policy is %q", policy)
	}
	links := regexp.MustCompile(`(?:src|href)="([^"]*)"`).FindAllStringSubmatch(reply.Body.String(), -1)
	if len(links) == 0 {
		t.Errorf("it loads nothing: %s", reply.Body)
	}
	for _, link := range links {
		if !strings.HasPrefix(link[1], "/assets/") || get(link[1]).Code != http.StatusOK {
			t.Errorf("it loads %s, which is not embedded", link[1])
		}
	}
}

func TestCompressionAndRevalidation(t *testing.T) {
	plain, packed := get("/assets/app.js"), get("/assets/app.js", "Accept-Encoding", "gzip, br")
	unpacked, err := decompress(packed.Body.Bytes())
	if err != nil || packed.Header().Get("Content-Encoding") != "gzip" || string(unpacked) != plain.Body.String() {
		t.Errorf("the compressed script is not the plain one: %v", err)
	}
	if code := get("/assets/app.js", "If-None-Match", plain.Header().Get("ETag")).Code; code != http.StatusNotModified {
		t.Errorf("an unchanged script got %d", code)
	}
}

func TestOtherPathsAreNotFound(t *testing.T) {
	for _, path := range []string{"/assets/", "/assets/missing.js", "/assets/../dist/app.js", "/assets/app.js.gz"} {
		if code := get(path).Code; code != http.StatusNotFound {
			t.Errorf("%s got %d", path, code)
		}
	}
}
