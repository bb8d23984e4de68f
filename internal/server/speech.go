package server

import (
	"context"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
)

func (s *Server) speechRoutes() {
	onFolder(s, "POST /kilo/audio/transcriptions", "kilo.audio.transcriptions", "Turn speech into text, through the service that the user has configured",
		func(ctx context.Context, f *hub.Folder, in folderBody[api.Speech]) (api.Transcription, error) {
			return f.Transcribe(ctx, in.Body)
		})
}
