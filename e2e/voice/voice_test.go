//go:build e2e && unix

// Package voice dictates into the terminal with real FFmpeg, eSpeak and Whisper. e2e/terminal tests
// the keys and the failures, and e2e/web the browser.
package voice

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func TestAConversationByVoice(t *testing.T) {
	testenv.Program(t, "tmux")
	testenv.Program(t, "ffmpeg")
	r := rig.New(t)
	model := r.Script("expect fix the test\nsay **Good morning**, the work is done.\nand say ```\nand say elephant elephant\nand say ```\nand say Thank you.")
	r.Whisper()
	// The machine has no speaker, so eSpeak writes a file.
	bin, spoken := filepath.Join(r.Base, "bin"), filepath.Join(r.Base, "spoken.wav")
	r.Write(bin+"/espeak-ng", fmt.Sprintf("#!/bin/sh\n%s -v en-us -s 140 -w %q.part \"$@\" && mv %[2]q.part %[2]q\n", testenv.Program(t, "espeak-ng"), spoken))
	if err := os.Chmod(bin+"/espeak-ng", 0o755); err != nil {
		t.Fatal(err)
	}
	// Like a microphone, this input has no end, and is 48 kHz stereo. It comes in pieces of four
	// seconds, so that no key can cut the sentence short.
	r.Env = append(r.Env, "PATH="+bin+":"+os.Getenv("PATH"), "KILOGO_MICROPHONE=lavfi:amovie="+r.Utter("Please open the file and fix the test.")+
		",apad,aresample=48000,pan=stereo|c0=c0|c1=c0,asetnsamples=192000,arealtime=limit=10")

	sockets, err := os.MkdirTemp("", "tmux") // a test's own folder is too long for a socket's path
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(sockets)
	tmux := func(args ...string) string {
		cmd := exec.Command("tmux", append([]string{"-u", "-f", "/dev/null", "-S", sockets + "/socket"}, args...)...)
		cmd.Dir, cmd.Env = r.Dir, r.Env
		return r.Finish(cmd).OK().Stdout
	}
	await := func(text string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
			if screen := tmux("capture-pane", "-p"); strings.Contains(screen, text) {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("waited for %q, and see:\n%s", text, screen)
			}
		}
	}
	tmux("new-session", "-d", "sh", "-c", `"$0"; echo ended; cat`, rig.Binary())
	defer tmux("kill-server")
	await("Ask anything")
	tmux("send-keys", "C-x", "v")
	await("Listening")
	tmux("send-keys", "Enter")
	await("open the file")
	if len(model.Requests()) > 0 {
		t.Fatal("the words were sent unasked")
	}
	tmux("send-keys", "Enter")
	await("Thank you.")
	await("Ask anything")
	tmux("send-keys", "/speak", "Enter")
	wav, err := os.ReadFile(spoken)
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); wav, err = os.ReadFile(spoken) {
		time.Sleep(50 * time.Millisecond)
	}
	tmux("send-keys", "C-x", "q")
	await("ended")

	request, _ := json.Marshal(api.Speech{Audio: api.Audio{Data: wav, Format: "wav"}})
	r.Serve().Call("POST /kilo/audio/transcriptions", string(request)).OK("Good morning", "Thank you").Lacks("lephant", "sterisk")
}
