package speech

import (
	"strings"
	"testing"

	"kilogo/internal/api"
)

func TestARecordingPastTheLimitIsRefused(t *testing.T) {
	if err := check(api.Audio{Format: "mp3", Data: make([]byte, maxBytes+1)}); err == nil || !strings.Contains(err.Error(), "25 MiB; send it in parts") {
		t.Errorf("got %v", err)
	}
}
