// Package images has pictures made: through Chat Completions as OpenRouter and Kilo's gateway extend
// it, or through OpenAI's Images API. A request is never repeated, since each may be charged for.
package images

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"kilogo/internal/llm"
	"kilogo/internal/rest"
)

const patience = 5 * time.Minute

// Service is one model that makes images.
type Service struct {
	Client *http.Client
	Base   string
	Key    string
	Header http.Header
	Model  string
	OpenAI bool  // it has the Images API
	Price  Price // for that API, which reports only tokens
}

// Price is in US dollars for a million tokens.
type Price struct{ Text, Image, Output float64 }

// ListPrice returns what OpenAI charges for a model, or zero if that is not known.
func ListPrice(model string) Price {
	name, _, _ := strings.Cut(model, "-20") // a dated snapshot costs the same
	return map[string]Price{"gpt-image-1": {5, 10, 40}, "gpt-image-1.5": {5, 8, 32}, "gpt-image-2": {5, 8, 30}}[name]
}

// Made is a reply. Its Cost holds also with an error.
type Made struct {
	Data []byte
	Cost float64 // US dollars; 0 if unknown
}

// Make returns an image that follows prompt, and starts from source if that has data.
func (s Service) Make(ctx context.Context, prompt string, source llm.Image) (Made, error) {
	if s.OpenAI {
		return s.throughImages(ctx, prompt, source)
	}
	return s.throughChat(ctx, prompt, source)
}

func (s Service) post(ctx context.Context, route string, body, reply any) error {
	call := rest.Call{Method: http.MethodPost, URL: strings.TrimRight(s.Base, "/") + route, Token: s.Key, Header: s.Header, Body: body, Timeout: patience}
	return call.Do(ctx, s.Client, reply)
}

func (s Service) throughChat(ctx context.Context, prompt string, source llm.Image) (Made, error) {
	type object = map[string]any
	content := []object{{"type": "text", "text": prompt}}
	if source.Data != nil {
		address := "data:" + source.MIME + ";base64," + base64.StdEncoding.EncodeToString(source.Data)
		content = append(content, object{"type": "image_url", "image_url": object{"url": address}})
	}
	var reply struct {
		Choices []struct {
			Finish  string `json:"finish_reason"`
			Error   struct{ Message string }
			Message struct {
				Content string
				Images  []struct {
					Image struct{ URL string } `json:"image_url"`
				}
			}
		}
		Error struct{ Message string } // a failure after the headers comes with status 200
		Usage struct {
			Cost    float64
			OwnKey  bool `json:"is_byok"`
			Details struct {
				Upstream float64 `json:"upstream_inference_cost"`
			} `json:"cost_details"`
		}
	}
	err := s.post(ctx, "/chat/completions", object{
		"model": s.Model, "modalities": []string{"image", "text"}, "usage": object{"include": true},
		"messages": []object{{"role": "user", "content": content}},
	}, &reply)
	if err != nil {
		return Made{}, err
	}
	made, said := Made{Cost: reply.Usage.Cost}, reply.Error.Message
	if reply.Usage.OwnKey { // the gateway's fee is then only a part
		made.Cost += reply.Usage.Details.Upstream
	}
	for _, choice := range reply.Choices {
		// A model that reasons sends its drafts first.
		if all := choice.Message.Images; len(all) > 0 {
			head, encoded, _ := strings.Cut(all[len(all)-1].Image.URL, ";base64,")
			if !strings.HasPrefix(head, "data:") {
				return made, errors.New("the provider sent an address in place of the image, which is not followed; choose another model")
			}
			return made.with(encoded)
		}
		said = cmp.Or(said, choice.Error.Message, choice.Message.Content, choice.Finish)
	}
	return made, fmt.Errorf("%s made no image (%.500s); reword the prompt, or choose a model that makes images", s.Model, cmp.Or(said, "it gave no reason"))
}

func (s Service) throughImages(ctx context.Context, prompt string, source llm.Image) (Made, error) {
	fields := map[string]string{"model": s.Model, "prompt": prompt}
	if strings.HasPrefix(s.Model, "dall-e") { // later models always send the data, and refuse this field
		fields["response_format"] = "b64_json"
	}
	route, body := "/images/generations", any(fields)
	if source.Data != nil {
		route = "/images/edits"
		body = rest.Upload{Fields: fields, Field: "image", Name: strings.Replace(source.MIME, "/", ".", 1), MIME: source.MIME, Data: source.Data}
	}
	var reply struct {
		Data []struct {
			Encoded string `json:"b64_json"`
		}
		Usage struct {
			Input   float64 `json:"input_tokens"`
			Output  float64 `json:"output_tokens"`
			Details struct {
				Image float64 `json:"image_tokens"`
			} `json:"input_tokens_details"`
		}
	}
	if err := s.post(ctx, route, body, &reply); err != nil {
		return Made{}, err
	}
	used := reply.Usage
	made := Made{Cost: ((used.Input-used.Details.Image)*s.Price.Text + used.Details.Image*s.Price.Image + used.Output*s.Price.Output) / 1e6}
	if len(reply.Data) == 0 || reply.Data[0].Encoded == "" {
		return made, fmt.Errorf("the reply of %s holds no image; choose another model", s.Model)
	}
	return made.with(reply.Data[0].Encoded)
}

func (m Made) with(encoded string) (_ Made, err error) {
	if m.Data, err = base64.StdEncoding.DecodeString(encoded); err != nil {
		return m, fmt.Errorf("the provider's image is malformed: %w", err)
	}
	return m, nil
}
