package local

import (
	"context"
	"slices"
	"strings"

	"kilogo/internal/catalog"
)

type ollamaModel struct {
	Name         string
	RemoteHost   string `json:"remote_host"`
	Window       int    `json:"context_length"`
	Capabilities []string
	Info         map[string]any `json:"model_info"`
}

func (m ollamaModel) can(what string) bool { return slices.Contains(m.Capabilities, what) }

func (m ollamaModel) forwarded() bool {
	_, tag, _ := strings.Cut(strings.ToLower(m.Name), ":")
	return m.RemoteHost != "" || strings.HasSuffix(tag, "cloud")
}

type ollamaList struct{ Models []ollamaModel }

func showOllama(ctx context.Context, s Server, name string) (model ollamaModel, err error) {
	err = s.call(ctx, answerTime, "/api/show", map[string]string{"model": name}, &model)
	return model, err
}

func listOllama(ctx context.Context, s Server) ([]string, error) {
	var installed ollamaList
	if err := s.call(ctx, answerTime, "/api/tags", nil, &installed); err != nil {
		return nil, err
	}
	var withTools, others []string
	for _, model := range installed.Models {
		// Ollama forwards its cloud models, which is not what a user of a local server has chosen.
		if model.forwarded() {
			continue
		}
		shown := model
		if shown.Capabilities == nil {
			shown, _ = showOllama(ctx, s, model.Name) // one broken model must not hide the rest
		}
		switch {
		case shown.can("tools"):
			withTools = append(withTools, model.Name)
		case shown.can("completion"):
			others = append(others, model.Name)
		}
	}
	return append(withTools, others...), nil
}

func describeOllama(ctx context.Context, s Server, name string) (catalog.Model, error) {
	if !s.MayForward && (ollamaModel{Name: name}).forwarded() {
		return catalog.Model{}, ErrForwarded
	}
	shown, err := showOllama(ctx, s, name)
	if shown.Name = name; shown.forwarded() && !s.MayForward {
		err = ErrForwarded
	}
	if err != nil {
		return catalog.Model{}, err
	}
	model := described(0, shown.can("tools") || shown.Capabilities == nil, shown.can("vision"))
	model.Reasoning = shown.can("thinking")
	if shown.forwarded() {
		architecture, _ := shown.Info["general.architecture"].(string)
		trained, _ := shown.Info[architecture+".context_length"].(float64)
		model.Limit.Context = int(trained)
		return model, nil
	}
	// The window depends on the server's settings and memory, and is often a small part of what the
	// model was trained for. A request without a prompt loads the model as a chat would.
	if err := s.call(ctx, loadTime, "/api/generate", map[string]any{"model": name, "stream": false}, &struct{}{}); err != nil {
		return model, err
	}
	var running ollamaList
	if err := s.call(ctx, answerTime, "/api/ps", nil, &running); err != nil {
		return model, err
	}
	for _, loaded := range running.Models {
		// A model that is a copy of another is listed under the name that loaded it first.
		if strings.EqualFold(loaded.Name, name) || strings.EqualFold(loaded.Name, name+":latest") || len(running.Models) == 1 {
			model.Limit.Context = loaded.Window
		}
	}
	return model, nil
}
