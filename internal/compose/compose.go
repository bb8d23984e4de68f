// Package compose has a model write a short text outside any session: a commit message, or a
// better prompt.
package compose

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/llm"
)

const (
	maxDraftBytes = 64 << 10
	enhancePrompt = "The user has drafted a request for a coding agent. Rewrite it so that the goal, the limits and the sign of success are clear. " +
		"Keep its language, and keep every fact, path, piece of code and @mention exactly. Add no requirement and invent no detail. " +
		"Do not answer or carry out the request. Reply with the rewritten request alone."
)

// Writer is a model, and what keeps secrets from it.
type Writer struct {
	Open func(context.Context) (llm.Model, llm.Info, error)
	Mask func(string) string
}

// Enhance returns a clearer wording of a prompt.
func (w Writer) Enhance(ctx context.Context, draft string) (string, error) {
	if strings.TrimSpace(draft) == "" || len(draft) > maxDraftBytes {
		return "", api.Errorf(fs.ErrInvalid, "write a draft of up to %d KiB first", maxDraftBytes>>10)
	}
	model, _, err := w.Open(ctx)
	if err != nil {
		return "", err
	}
	return w.ask(ctx, model, enhancePrompt, "<draft>\n"+draft+"\n</draft>")
}

func (w Writer) ask(ctx context.Context, model llm.Model, system, question string) (string, error) {
	reply, err := model.Stream(ctx, llm.Ask(w.Mask(system), w.Mask(question)), func(llm.Event) {})
	if err != nil {
		return "", err
	}
	text := strings.TrimSpace(strings.ReplaceAll(reply.Message.Text(), "\r\n", "\n"))
	if inner, fenced := strings.CutSuffix(text, "\n```"); fenced && strings.HasPrefix(text, "```") && strings.Count(text, "```") == 2 {
		_, text, _ = strings.Cut(inner, "\n")
	}
	if text == "" || reply.Finish != llm.Stop {
		return "", errors.New("the model's answer was empty, cut off or filtered; try again, or set small_model to another model")
	}
	return text, nil
}
