package engine

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"kilogo/internal/egress"
	"kilogo/internal/llm"
	"kilogo/internal/tool"
	"kilogo/internal/tools/files"
)

// imageTools returns generate_image, if the user has switched it on.
func (t *turn) imageTools() []tool.Tool {
	if !t.cfg.Experimental.ImageGeneration || !t.rules.offers("generate_image") || !t.rules.offers("edit") {
		return nil
	}
	return []tool.Tool{files.Generate(t.here.workspace, t.media(), t.paint)}
}

// paint implements files.Painter. The request leaves from this process, which alone has the key,
// and only if the sandbox would let a command reach that host.
func (t *turn) paint(ctx context.Context, model, prompt string, source llm.Image) ([]byte, error) {
	service, err := t.providers.ImageService(ctx, model)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(service.Base)
	if err != nil {
		return nil, errors.New("the image provider's options.baseURL is no valid address")
	}
	address := egress.Target(base)
	if err := t.here.commands.Load().Admit(ctx, address); err != nil {
		return nil, errors.New(strings.Join(append([]string{address + ": " + err.Error()}, t.here.workspace.Notes()...), "\n"))
	}
	made, err := service.Make(ctx, t.engine.masker.Mask(prompt), source)
	if err == nil && made.Cost == 0 && service.OpenAI {
		t.warn(fmt.Sprintf("the cost of images from %s is not known, and so not counted; set provider.openai.models.%[1]q.cost", service.Model))
	}
	t.talk.Charge(made.Cost)
	t.budget.Spend(made.Cost)
	return made.Data, err
}
