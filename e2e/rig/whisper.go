package rig

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"kilogo/internal/testenv"
)

// Part returns the path of something that .ci/real-parts installed. It is for packages right below e2e.
func Part(t testing.TB, name string) string {
	t.Helper()
	cache := os.Getenv("KILOGO_E2E_CACHE")
	if !filepath.IsAbs(cache) {
		cache = filepath.Join("../..", cmp.Or(cache, ".cache"))
	}
	path, err := filepath.Abs(filepath.Join(cache, name))
	testenv.Must(t, err)
	_, err = os.Stat(path)
	testenv.Need(t, err == nil, path+", which .ci/real-parts installs")
	return path
}

// Whisper starts whisper.cpp's server, and makes it the user's service for dictation.
func (r *Rig) Whisper() {
	r.t.Helper()
	program, model := Part(r.t, "whisper/bin/whisper-server"), Part(r.t, "models/whisper-tiny.bin")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(r.t, err)
	testenv.Must(r.t, free.Close())
	_, port, _ := net.SplitHostPort(free.Addr().String())
	// A window of 10 seconds, not 30, takes a third of the time.
	server := exec.CommandContext(r.t.Context(), program, "--model", model, "--host", "127.0.0.1", "--port", port,
		"--inference-path", "/v1/audio/transcriptions", "--threads", "1", "--audio-ctx", "512", "--no-timestamps")
	server.Dir = r.Base
	testenv.Must(r.t, server.Start())
	r.t.Cleanup(func() { _ = server.Wait() }) // the test's end has killed it
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if connection, err := net.Dial("tcp", free.Addr().String()); err == nil {
			connection.Close()
			break
		} else if time.Now().After(deadline) {
			r.t.Fatalf("whisper-server did not start: %v", err)
		}
	}
	r.Config(fmt.Sprintf(`{"experimental": {"speech_to_text_base_url": "http://%s/v1", "speech_to_text_language": "en"}}`, free.Addr()))
}

// Utter returns the path of a WAV file in which eSpeak says text.
func (r *Rig) Utter(text string) string {
	r.t.Helper()
	path := filepath.Join(r.Base, "speech.wav")
	espeak := exec.Command(testenv.Program(r.t, "espeak-ng"), "-v", "en-us", "-s", "140", "-w", path, text)
	espeak.Env = r.Env
	r.Finish(espeak).OK()
	return path
}
