package composer

import (
	"strings"
	"testing"
)

func TestAPastePastTheLimitIsRefused(t *testing.T) {
	var c Composer
	if err := c.Paste(strings.Repeat("x", maxPasteBytes+1)); err == nil || !strings.Contains(err.Error(), "save it as a file") || len(c.pastes) > 0 {
		t.Errorf("got %v, and %d pastes are kept", err, len(c.pastes))
	}
}
