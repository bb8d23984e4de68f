package local

import (
	"context"
	"net/http"
	"slices"

	"kilogo/internal/catalog"
	"kilogo/internal/rest"
)

type studioInstance struct {
	ID     string
	Config struct {
		Window int `json:"context_length"`
	}
}

type studioModel struct {
	Key, Type    string
	Loaded       []studioInstance `json:"loaded_instances"`
	Capabilities struct{ Vision bool }
}

func studioModels(ctx context.Context, s Server) ([]studioModel, error) {
	var reply struct{ Models []studioModel }
	err := s.call(ctx, answerTime, "/api/v1/models", nil, &reply)
	return slices.DeleteFunc(reply.Models, func(m studioModel) bool { return m.Type != "llm" }), err
}

func listLMStudio(ctx context.Context, s Server) ([]string, error) {
	models, err := studioModels(ctx, s)
	var loaded, others []string
	for _, model := range models {
		for _, instance := range model.Loaded {
			loaded = append(loaded, instance.ID)
		}
		if len(model.Loaded) == 0 {
			others = append(others, model.Key)
		}
	}
	return append(loaded, others...), err
}

// describeLMStudio takes tool calls for granted: LM Studio emulates them for any model.
func describeLMStudio(ctx context.Context, s Server, name string) (catalog.Model, error) {
	for loadedNow := false; ; loadedNow = true {
		models, err := studioModels(ctx, s)
		if err != nil {
			return catalog.Model{}, err
		}
		for _, model := range models {
			i := slices.IndexFunc(model.Loaded, func(instance studioInstance) bool { return instance.ID == name })
			if i >= 0 || model.Key == name && len(model.Loaded) > 0 {
				return described(model.Loaded[max(i, 0)].Config.Window, true, model.Capabilities.Vision), nil
			}
		}
		if loadedNow || !slices.ContainsFunc(models, func(m studioModel) bool { return m.Key == name }) {
			return catalog.Model{}, &rest.StatusError{Host: "LM Studio", Status: http.StatusNotFound}
		}
		if err := s.call(ctx, loadTime, "/api/v1/models/load", map[string]string{"model": name}, &struct{}{}); err != nil {
			return catalog.Model{}, err
		}
	}
}
