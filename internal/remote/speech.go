package remote

import (
	"context"
	"net/http"

	"kilogo/internal/api"
)

// Transcribe implements api.Scribe.
func (c *Client) Transcribe(ctx context.Context, speech api.Speech) (api.Transcription, error) {
	return call[api.Transcription](ctx, c, http.MethodPost, "/kilo/audio/transcriptions", nil, speech)
}
