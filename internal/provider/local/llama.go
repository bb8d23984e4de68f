package local

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"kilogo/internal/catalog"
	"kilogo/internal/rest"
)

func listLlama(ctx context.Context, s Server) ([]string, error) {
	var reply struct {
		Data []struct {
			ID     string
			Owner  string `json:"owned_by"`
			Status struct{ Value string }
		}
	}
	err := s.call(ctx, answerTime, "/v1/models", nil, &reply)
	var loaded, others []string
	for _, model := range reply.Data {
		switch {
		case model.Owner != "llamacpp":
			// Its usual port is a popular one, and another program there may forward to anywhere.
			return nil, errors.New("the server there is not llama.cpp")
		case model.Status.Value == "loaded":
			loaded = append(loaded, model.ID)
		default:
			others = append(others, model.ID)
		}
	}
	return append(loaded, others...), err
}

func describeLlama(ctx context.Context, s Server, name string) (catalog.Model, error) {
	var props struct {
		// This is one slot's share, which is all that a request gets.
		Slot struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Modalities struct{ Vision bool }
		Template   struct {
			Tools *bool `json:"supports_tool_calls"`
		} `json:"chat_template_caps"`
	}
	ctx, cancel := context.WithTimeout(ctx, loadTime)
	defer cancel()
	var failure error
	err := rest.Poll(ctx, time.Second/4, func() (bool, error) {
		failure = s.call(ctx, loadTime, "/props?model="+url.QueryEscape(name), nil, &props)
		return rest.Status(failure) != http.StatusServiceUnavailable, nil // it is loading
	})
	if err == nil {
		err = failure
	}
	return described(props.Slot.Window, props.Template.Tools == nil || *props.Template.Tools, props.Modalities.Vision), err
}
