package server

import (
	"testing"
	"time"
)

func TestTheOldestSignInMakesRoom(t *testing.T) {
	var all tokens
	first, second := all.issue(false, time.Hour), all.issue(false, time.Hour)
	for range maxTokens - 1 {
		all.issue(false, time.Hour)
	}
	if all.valid(first, false) || !all.valid(second, false) {
		t.Errorf("the first is valid: %t; the second: %t", all.valid(first, false), all.valid(second, false))
	}
}
