package confine

import (
	"strings"
	"testing"

	"kilogo/internal/config"
	"kilogo/internal/egress"
	"kilogo/internal/sandbox"
)

func TestSeatbeltsRefusalOfALocalPortIsExplained(t *testing.T) {
	s := &Sandbox{cfg: &config.Config{}, mode: sandbox.Seatbelt, network: network{proxy: new(egress.Proxy)}}
	for _, line := range []string{"dial tcp 127.0.0.1:50123: connect: operation not permitted", "error: connect eperm 127.0.0.1:50123"} {
		if note := s.explainLoopback(line); !strings.Contains(note, "random port") || !strings.Contains(note, `"localhost:50123"`) {
			t.Errorf("%s gave the note %q", line, note)
		}
	}
}
