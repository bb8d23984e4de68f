package provider

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/provider/speech"
	"kilogo/internal/rest"
)

// Transcribes reports whether the user has said where recordings may go.
func (r *Registry) Transcribes() bool {
	return r.cfg.Experimental.SpeechToTextBaseURL != "" || r.cfg.Experimental.SpeechToTextModel != ""
}

// Transcribe returns what is said in a recording. With no address set it uses Kilo's gateway, as
// Kilo does. No provider's key goes to an address that is set.
func (r *Registry) Transcribe(ctx context.Context, recording api.Speech) (string, error) {
	settings := r.cfg.Experimental
	if !r.Transcribes() {
		return "", errors.New("dictation is not set up; set experimental.speech_to_text_base_url to a Whisper-compatible server, " +
			"or experimental.speech_to_text_model to a model of Kilo's gateway")
	}
	service := speech.Service{Client: r.client, Base: strings.TrimSpace(settings.SpeechToTextBaseURL), Key: strings.TrimSpace(settings.SpeechToTextAPIKey)}
	if service.Base == "" {
		account, err := r.Gateway(ctx)
		if err != nil {
			return "", err
		}
		service = speech.Service{Client: r.client, Base: account.SpeechURL(), Key: account.Token, Header: account.Header(), Gateway: true}
	} else if _, ok := rest.ParseURL(service.Base); !ok {
		return "", errors.New("experimental.speech_to_text_base_url is no valid address; give one such as http://127.0.0.1:8080/v1")
	}
	recording.Model = cmp.Or(recording.Model, settings.SpeechToTextModel, "whisper-1")
	recording.Language = cmp.Or(recording.Language, settings.SpeechToTextLanguage)
	return service.Transcribe(ctx, recording)
}
