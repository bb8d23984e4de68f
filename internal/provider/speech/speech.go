// Package speech has recordings transcribed: by any server with OpenAI's transcription API, or by
// Kilo's gateway.
package speech

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"kilogo/internal/api"
	"kilogo/internal/rest"
)

const (
	// maxBytes is OpenAI's limit, and 13 minutes as kilogo records.
	maxBytes = 25 << 20
	// A machine without a GPU can take longer than the recording lasts.
	patience = 10 * time.Minute
)

// Service is where recordings go.
type Service struct {
	Client *http.Client
	Base   string // what /audio/transcriptions is added to
	Key    string
	Header http.Header
	// Gateway says that it takes the recording inside JSON, not as an upload.
	Gateway bool
}

// Transcribe returns what is said in a recording.
func (s Service) Transcribe(ctx context.Context, speech api.Speech) (string, error) {
	if err := check(speech.Audio); err != nil {
		return "", err
	}
	const route = "/audio/transcriptions"
	address := strings.TrimSuffix(strings.TrimRight(s.Base, "/"), route) + route
	call := rest.Call{Method: http.MethodPost, URL: address, Token: s.Key, Header: s.Header, Body: speech, Timeout: patience}
	if !s.Gateway {
		fields := map[string]string{"model": speech.Model, "language": speech.Language, "prompt": speech.Prompt, "response_format": "json"}
		if speech.Temperature != nil {
			fields["temperature"] = fmt.Sprint(*speech.Temperature)
		}
		format := speech.Audio.Format
		call.Body = rest.Upload{Fields: fields, Field: "file", Name: "speech." + format, MIME: "audio/" + format, Data: speech.Audio.Data}
	}
	var reply struct {
		Text  *string
		Error any // whisper.cpp sends it with status 200
	}
	switch err := call.Do(ctx, s.Client, &reply); {
	case err != nil:
		return "", s.advise(err)
	case reply.Error != nil:
		return "", fmt.Errorf("the transcription service answered: %.300s", fmt.Sprint(reply.Error))
	case reply.Text == nil:
		return "", errors.New("the transcription service sent no text; check experimental.speech_to_text_base_url")
	}
	text := tidy(*reply.Text)
	if text == "" {
		return "", errors.New("no speech was recognized in the recording")
	}
	return text, nil
}

func (s Service) advise(err error) error {
	switch status := rest.Status(err); {
	case s.Gateway:
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%w; check experimental.speech_to_text_api_key", err)
	case status == http.StatusNotFound:
		return fmt.Errorf("%w; check experimental.speech_to_text_base_url and speech_to_text_model, "+
			"and start whisper-server with --inference-path /v1/audio/transcriptions", err)
	}
	return err
}

func check(audio api.Audio) error {
	formats := []string{"wav", "mp3", "m4a", "mp4", "aac", "flac", "ogg", "webm"}
	switch {
	case !slices.Contains(formats, audio.Format):
		return fmt.Errorf("the audio format %.20q is not one of %s", audio.Format, strings.Join(formats, ", "))
	case len(audio.Data) > maxBytes:
		return fmt.Errorf("the recording is over %d MiB; send it in parts", maxBytes>>20)
	case len(audio.Data) == 0 || silent(audio.Data):
		return errors.New("the recording is silent; check that the microphone is on, and that this program may use it")
	}
	return nil
}

// silent recognizes a plain 16-bit WAV file from a muted microphone. Whisper would make words up.
func silent(wav []byte) bool {
	const headerBytes, faintest = 44, 16 // 66 dB below full scale
	if len(wav) < headerBytes || !bytes.HasPrefix(wav[8:], []byte("WAVEfmt ")) || !bytes.HasPrefix(wav[34:], []byte("\x10\x00data")) {
		return false
	}
	for i := headerBytes; i+1 < len(wav); i += 2 {
		if sample := int16(binary.LittleEndian.Uint16(wav[i:])); sample > faintest || sample < -faintest {
			return false
		}
	}
	return true
}

// tidy joins the lines in which servers give their segments.
func tidy(text string) string {
	text = strings.ReplaceAll(text, "[BLANK_AUDIO]", " ")
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
