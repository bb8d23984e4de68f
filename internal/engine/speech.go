package engine

import (
	"context"

	"kilogo/internal/api"
)

// Transcribe implements api.Scribe.
func (e *Engine) Transcribe(ctx context.Context, speech api.Speech) (api.Transcription, error) {
	current, err := e.refresh()
	if err != nil {
		return api.Transcription{}, err
	}
	text, err := current.providers.Transcribe(ctx, speech)
	if err != nil {
		return api.Transcription{}, e.report(err)
	}
	return api.Transcription{Text: text}, nil
}
