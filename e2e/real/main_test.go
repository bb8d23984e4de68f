//go:build e2e && unix

// Package real runs the real binary against real model servers, which .ci/real-parts installs.
//
// The model is tiny, so the tests judge what passes between kilogo and the server, and not whether
// an answer is any good.
package real

import (
	"os"
	"testing"

	"kilogo/e2e/rig"
)

const smallModel = "models/SmolLM2-135M-Instruct.gguf"

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

var part = rig.Part
