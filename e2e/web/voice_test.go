//go:build e2e

package web

import (
	"testing"

	"kilogo/e2e/rig"
)

func TestVoice(t *testing.T) {
	r := rig.New(t)
	r.Script("expect fix the test\nsay It is **fixed**; see [the guide](https://example.org).\nand say ```sh\nand say make test\nand say ```\nand say - Run `make`.")
	r.Whisper()
	t.Setenv("WEB_MICROPHONE", r.Utter("Please open the file and fix the test."))
	drive(t, r, "voice.test.ts")
}
