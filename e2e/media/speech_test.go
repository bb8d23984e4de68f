//go:build unix

package media

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
)

const transcribe = "POST /kilo/audio/transcriptions"

func speech(data, format string) string {
	encoded, _ := json.Marshal(api.Speech{Audio: api.Audio{Data: []byte(data), Format: format}})
	return string(encoded)
}

// mock serves routes, and fails the test on any other request.
func mock(t *testing.T, routes map[string]http.HandlerFunc) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("got %s %s", r.Method, r.URL) })
	for route, handler := range routes {
		mux.HandleFunc(route, handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func TestOnlyTheUserSaysWhereSpeechGoes(t *testing.T) {
	t.Parallel()
	const key = "sk-dummy-speech-51c2"
	service := mock(t, map[string]http.HandlerFunc{"POST /v1/audio/transcriptions": func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("file")
		if err != nil || header.Filename != "speech.webm" || r.Header.Get("Authorization") != "Bearer "+key ||
			fmt.Sprint(r.MultipartForm.Value) != "map[language:[de] model:[whisper-1] response_format:[json]]" {
			t.Errorf("got %v, %v", r, err)
			return
		}
		_, _ = io.Copy(w, file) // the recording is the reply
	}})
	r := rig.New(t)
	r.Write("kilo.json", fmt.Sprintf(`{"shell": "sh", "experimental": {"speech_to_text_base_url": "%s/project", "image_generation": true}}`, service.URL))
	r.Run("trust", "--yes").OK()
	r.Run("debug", "config").OK(`shell = "sh"`, "speech_to_text_base_url is ignored: only your own", "image_generation is ignored")
	server := r.Serve()
	server.Call(transcribe, speech("sound", "webm")).Is(400, "dictation is not set up")

	r.Config(fmt.Sprintf(`{"experimental": {"speech_to_text_base_url": "%s/v1/", "speech_to_text_api_key": %q, "speech_to_text_language": "de"}}`, service.URL, key))
	server.Call(transcribe, speech(`{"text": " Guten\n Tag"}`, "webm")).OK(`{"text":"Guten Tag"}`)
	muted := "RIFF....WAVEfmt " + strings.Repeat(".", 18) + "\x10\x00data...." + strings.Repeat("\x01\x00\xff\xff", 100)
	for why, recording := range map[string]string{
		"no speech was recognized": `{"text": " [BLANK_AUDIO]\n"}`, "answered: bad": `{"error": "bad ` + key + `"}`, "sent no text": `{}`,
		"cannot read the reply": "<html>", "is silent": muted, "over 25 MiB": strings.Repeat("x", 25<<20+1),
	} {
		server.Call(transcribe, speech(recording, "webm")).Is(400, why).Lacks(key)
	}
	server.Call(transcribe, speech("sound", "wav\r\nX: y")).Is(400, "is not one of")
}

func TestSpeechThroughKilosGateway(t *testing.T) {
	t.Parallel()
	gateway := mock(t, map[string]http.HandlerFunc{"POST /api/gateway/v1/audio/transcriptions": func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if string(body) != `{"model":"lab/ears","input_audio":{"data":"c291bmQ=","format":"wav"}}` ||
			r.Header.Get("Authorization") != "Bearer kilo-dummy-token" || r.Header.Get("X-KiloCode-OrganizationId") != "org-1" {
			t.Errorf("got %s with %v", body, r.Header)
		}
		fmt.Fprint(w, `{"text": "Hello", "usage": {"seconds": 1}}`)
	}})
	r := rig.New(t)
	r.Env = append(r.Env, "KILO_API_URL="+gateway.URL, "KILO_API_KEY=kilo-dummy-token", "KILO_ORG_ID=org-1")
	server := r.Serve()
	server.Call(transcribe, speech("sound", "wav")).Is(400, "dictation is not set up") // being signed in is no choice
	r.Config(`{"experimental": {"speech_to_text_model": "lab/ears"}}`)
	server.Call(transcribe, speech("sound", "wav")).OK("Hello")
}
