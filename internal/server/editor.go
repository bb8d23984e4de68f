package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
	"kilogo/internal/server/route"
)

type completionChunk struct {
	Choices []completionChoice `json:"choices"`
	Usage   struct {
		Input  int `json:"prompt_tokens"`
		Output int `json:"completion_tokens"`
	} `json:"usage"`
	Cost    float64 `json:"cost" desc:"US dollars"`
	Cached  bool    `json:"cached,omitempty"`
	Skipped string  `json:"skipped,omitempty" enum:"off,private,superseded"`
}

type completionChoice struct {
	Delta struct {
		Content string `json:"content" desc:"To insert at the cursor as it is"`
	} `json:"delta"`
}

type commitInput struct {
	Path string `json:"path,omitempty" desc:"A folder of the repository; default: directory"`
	api.CommitRequest
}

type commitMessage struct {
	Message string `json:"message"`
}

type unsavedFiles struct {
	Files []string `json:"files,omitempty" desc:"Absolute paths"`
}

type migration struct {
	Available bool     `json:"available"`
	Sources   []string `json:"sources" desc:"What kilogo migrate would read"`
}

// editorRoutes are what an editor needs besides sessions.
func (s *Server) editorRoutes() {
	route.Stream[folderBody[cursorInput], completionChunk](s.routes, "POST /kilo/fim", "kilo.fim", "Complete the text at a cursor, in one event", s.complete)
	onFolder(s, "GET /kilogo/autocomplete", "kilogo.autocomplete", "Get the model of autocomplete, and those made for it",
		func(_ context.Context, f *hub.Folder, _ inFolder) (api.CompletionModels, error) {
			return f.CompletionModels()
		})
	route.Add(s.routes, "POST /commit-message", "commitMessage.generate", "Write a message for the staged changes, or else for all",
		func(ctx context.Context, in folderBody[commitInput]) (commitMessage, error) {
			f, err := s.Hub.Folder(cmp.Or(in.Body.Path, in.Directory))
			if err != nil {
				return commitMessage{}, err
			}
			defer f.Done()
			message, err := f.CommitMessage(ctx, in.Body.CommitRequest)
			return commitMessage{message}, err
		})
	onFolder(s, "POST /enhance-prompt", "enhancePrompt.enhance", "Reword a draft of a prompt",
		func(ctx context.Context, f *hub.Folder, in folderBody[quotedText]) (quotedText, error) {
			text, err := f.EnhancePrompt(ctx, in.Body.Text)
			return quotedText{text}, err
		})
	route.Stream[folderBody[unsavedFiles], protocol.Event](s.routes, "POST /kilogo/unsaved", "kilogo.unsaved",
		"Keep files with unsaved changes from being written, for as long as the reply stays open", s.holdUnsaved)
	route.Add(s.routes, "GET /kilogo/migration", "kilogo.migration", "Tell whether Kilo has data on this machine",
		func(context.Context, route.None) (migration, error) {
			sources := s.KiloSources()
			return migration{len(sources) > 0, sources}, nil
		})
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request, in folderBody[cursorInput]) error {
	f, err := s.Hub.Folder(in.Directory)
	if err != nil {
		return err
	}
	defer f.Done()
	completion, err := f.Complete(r.Context(), in.Body.Cursor)
	if err != nil {
		return err
	}
	chunk := completionChunk{Choices: make([]completionChoice, 1), Cost: completion.Cost, Cached: completion.Cached, Skipped: completion.Skipped}
	chunk.Choices[0].Delta.Content, chunk.Usage.Input, chunk.Usage.Output = s.Hub.Mask(completion.Text), completion.Input, completion.Output
	data, err := protocol.Encode(chunk)
	if err == nil {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = send(w, fmt.Appendf(nil, "data: %s\n\n", data)) // a client that has gone needs no answer
	}
	return err
}

func (s *Server) holdUnsaved(w http.ResponseWriter, r *http.Request, in folderBody[unsavedFiles]) error {
	release, err := s.HoldUnsaved(in.Body.Files)
	if err != nil {
		return err
	}
	defer release()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	for signal := protocol.Connected; send(w, appendSignal(nil, "", signal, false)) == nil && http.NewResponseController(w).Flush() == nil; signal = protocol.Heartbeat {
		select {
		case <-time.After(heartbeatInterval):
		case <-r.Context().Done():
			return nil
		case <-s.closing.Done():
			return nil
		}
	}
	return nil
}
