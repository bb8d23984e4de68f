package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/picture"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

type generateArgs struct {
	Prompt string `json:"prompt"`
	Path   string `json:"path" desc:"File to write, .png or .jpg"`
	Source string `json:"image,omitempty" desc:"File of an image to change or start from"`
	Model  string `json:"model,omitempty" desc:"Only if the user names one"`
}

// Painter has an image made. source may be empty, and so may model, for the user's choice.
type Painter func(ctx context.Context, model, prompt string, source llm.Image) ([]byte, error)

// Generate returns the tool that has an image made, and saves it.
func Generate(ws *workspace.Dir, media *Media, paint Painter) tool.Tool {
	const doc = "Make or change an image with an image model, and save it. Each call costs the user money."
	return tool.Forward("generate_image", doc, func(a generateArgs) (tool.Invocation, error) {
		if strings.TrimSpace(a.Prompt) == "" || strings.TrimSpace(a.Path) == "" {
			return tool.Invocation{}, errors.New("give a prompt and a path")
		}
		if filepath.Ext(a.Path) == "" {
			a.Path += ".png"
		}
		mime := map[string]string{".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}[strings.ToLower(filepath.Ext(a.Path))]
		if mime == "" {
			return tool.Invocation{}, errors.New("path must end in .png or .jpg")
		}
		needs := []policy.Access{{Permission: "generate_image", Subject: a.Model}, policy.Write(ws.Abs(a.Path))}
		if a.Model == "" {
			needs[0].Subject = "default"
		}
		if a.Source != "" {
			needs = append(needs, policy.Read(ws.Abs(a.Source)))
		}
		run := func(ctx context.Context) (tool.Result, error) { return generate(ctx, ws, media, paint, a, mime) }
		return tool.Invocation{Needs: needs, Run: run}, nil
	})
}

func generate(ctx context.Context, ws *workspace.Dir, media *Media, paint Painter, a generateArgs, mime string) (tool.Result, error) {
	source, err := readSource(ws, a.Source)
	if err != nil {
		return tool.Result{}, err
	}
	// What would keep the image from being saved is found before it is paid for.
	trial, err := ws.Change()
	if err == nil {
		err = trial.WriteBinary(a.Path, nil)
	}
	if err != nil {
		return tool.Result{}, err
	}
	data, err := paint(ctx, a.Model, a.Prompt, source)
	if err != nil {
		return tool.Result{}, err
	}
	if data, err = picture.Convert(data, mime); err != nil {
		return tool.Result{}, fmt.Errorf("what the provider sent is not saved: %w", err)
	}
	name := ws.Name(a.Path)
	result, err := commit(ctx, ws, name, fmt.Sprintf("Wrote %s (%d bytes)", name, len(data)), func(c *workspace.Change) error { return c.WriteBinary(a.Path, data) })
	if image, _, unfit := media.Limits.Fit(data); unfit == nil && !media.Blind {
		result.Images = []llm.Image{image}
	}
	result.Metadata = nil // there is no diff
	return result, err
}

func readSource(ws *workspace.Dir, path string) (llm.Image, error) {
	if path == "" {
		return llm.Image{}, nil
	}
	file, err := ws.Open(path)
	if err != nil {
		return llm.Image{}, err
	}
	defer file.Close()
	var image llm.Image
	data, err := io.ReadAll(io.LimitReader(file, picture.MaxBytes+1))
	if err == nil {
		image, _, err = picture.Limits{}.Fit(data)
	}
	if image.MIME == "image/gif" { // image models take none
		image.MIME = "image/png"
		image.Data, err = picture.Convert(image.Data, image.MIME)
	}
	if err != nil {
		return llm.Image{}, fmt.Errorf("%s: %w", ws.Name(path), err)
	}
	return image, file.MarkSeen()
}
