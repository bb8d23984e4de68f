package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"kilogo/internal/provider/images"
)

const openAI = "openai"

// ImageService returns a model that makes images, or with "" the user's. The configuration alone
// decides on the provider.
func (r *Registry) ImageService(ctx context.Context, model string) (images.Service, error) {
	from, err := r.imageSource(ctx)
	if err != nil {
		return images.Service{}, err
	}
	usual := "openrouter/auto"
	if from.ID == openAI {
		usual = "gpt-image-2"
	}
	model = cmp.Or(model, r.cfg.Experimental.ImageGenerationModel, usual)
	if !from.permits(model) {
		return images.Service{}, fmt.Errorf("the whitelist or blacklist of provider.%s rules out %s", from.ID, model)
	}
	service := images.Service{
		Client: r.client, Base: from.URL, Key: from.credential.Token(), Header: headers(from.settings.Options.Headers),
		Model: model, OpenAI: from.ID == openAI, Price: images.ListPrice(model),
	}
	if own := from.settings.Models[model].Cost; own != nil {
		service.Price = images.Price{Text: own.Input, Image: own.Input, Output: own.Output}
	}
	if from.ID == kilo {
		account, err := r.gateway(from)
		if service.Header = account.Header(); !from.moved {
			service.Base = account.ModelURL()
		}
		return service, err
	}
	return service, nil
}

func (r *Registry) imageSource(ctx context.Context) (source, error) {
	candidates := []string{kilo, "openrouter", openAI}
	switch settings := r.cfg.Experimental; {
	case settings.ImageGenerationProvider != "":
		candidates = []string{settings.ImageGenerationProvider}
	case strings.Contains(settings.ImageGenerationModel, "/"): // as gateways name them
		candidates = candidates[:2]
	case settings.ImageGenerationModel != "":
		candidates = candidates[2:]
	}
	var reasons []string
	for _, id := range candidates {
		switch from, err := r.connect(ctx, id); {
		case err != nil:
			reasons = append(reasons, err.Error())
		case from.credential.Type == "" && !from.moved:
			reasons = append(reasons, id+" has no key; "+r.howToSignIn(from))
		case target{source: from}.subscribed():
			reasons = append(reasons, "a ChatGPT subscription does not cover OpenAI's Images API, which needs a key")
		default:
			return from, nil
		}
	}
	return source{}, errors.New("no provider can make images: " + strings.Join(reasons, ". "))
}
