package conformance

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"kilogo/internal/llm"
)

// BenchmarkStep times one request and reply, after a call and its result were added to the history.
// "memory" is the codec alone; "loopback" adds both ends of the HTTP connection.
func BenchmarkStep(b *testing.B) {
	for _, tg := range protocols {
		stream := record(b, tg)
		for _, history := range []struct {
			name  string
			steps int
		}{{"empty", 0}, {"2MB", 100}} {
			b.Run(tg.name+"/"+history.name+"/memory", func(b *testing.B) {
				steps(b, (&canned{answer: stream, discard: true}).talk(b, tg), history.steps)
			})
			b.Run(tg.name+"/"+history.name+"/loopback", func(b *testing.B) {
				buffer := make([]byte, 1<<20)
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					for err := error(nil); err == nil; {
						_, err = r.Body.Read(buffer)
					}
					_, _ = io.WriteString(w, stream)
				}))
				defer server.Close()
				steps(b, newTalk(b, tg.build(tg.endpoint(server.URL))), history.steps)
			})
		}
	}
}

func steps(b *testing.B, c *talk, before int) {
	for range before {
		c.step(llm.Block{Text: strings.Repeat("\tif err != nil { return \"x\" }\n", 290)})
	}
	c.step(done)
	n := len(c.req.Messages)
	b.ReportAllocs()
	for b.Loop() {
		c.step(done)
		c.req.Messages = append(c.req.Messages[:n-2], c.req.Messages[n:]...)
	}
}
