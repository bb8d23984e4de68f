package acp

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	protocol "github.com/coder/acp-go-sdk"

	"kilogo/internal/api"
)

// promptOf joins the editor's blocks. A link stays a path, for the model to read through the sandbox.
func promptOf(blocks []protocol.ContentBlock) (api.Prompt, error) {
	var prompt api.Prompt
	var text strings.Builder
	attach := func(name, encoded string) error {
		data, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return fmt.Errorf("%s is not in base64", name)
		}
		prompt.Files = append(prompt.Files, api.Attachment{Name: name, Data: data})
		return nil
	}
	for _, block := range blocks {
		var err error
		switch {
		case block.Text != nil:
			text.WriteString(block.Text.Text)
		case block.ResourceLink != nil:
			fmt.Fprintf(&text, " `%s` ", pathOf(block.ResourceLink.Uri))
		case block.Image != nil:
			err = attach("the image", block.Image.Data)
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			file := block.Resource.Resource.TextResourceContents
			fmt.Fprintf(&text, " `%s` ", pathOf(file.Uri))
			prompt.Files = append(prompt.Files, api.Attachment{Name: pathOf(file.Uri), Data: []byte(file.Text)})
		case block.Resource != nil && block.Resource.Resource.BlobResourceContents != nil:
			file := block.Resource.Resource.BlobResourceContents
			err = attach(pathOf(file.Uri), file.Blob)
		default:
			err = errors.New("kilogo takes text, images and files, and no other kind of content")
		}
		if err != nil {
			return prompt, err
		}
	}
	if prompt.Text = strings.TrimSpace(text.String()); prompt.Text == "" && len(prompt.Files) == 0 {
		return prompt, errors.New("the prompt is empty")
	}
	prompt.Text = cmp.Or(prompt.Text, "See the attachment.")
	return prompt, nil
}

func pathOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		return uri
	}
	return strings.TrimSuffix(parsed.Path+"#"+parsed.Fragment, "#")
}

func serverSettings(servers []protocol.McpServer) map[string]any {
	settings := map[string]any{}
	remote := func(name, address string, headers []protocol.HttpHeader) {
		values := map[string]string{}
		for _, header := range headers {
			values[header.Name] = header.Value
		}
		settings[name] = map[string]any{"type": "remote", "url": address, "headers": values}
	}
	for _, server := range servers {
		switch {
		case server.Http != nil:
			remote(server.Http.Name, server.Http.Url, server.Http.Headers)
		case server.Sse != nil:
			remote(server.Sse.Name, server.Sse.Url, server.Sse.Headers)
		case server.Stdio != nil:
			values := map[string]string{}
			for _, variable := range server.Stdio.Env {
				values[variable.Name] = variable.Value
			}
			command := append([]string{server.Stdio.Command}, server.Stdio.Args...)
			settings[server.Stdio.Name] = map[string]any{"type": "local", "command": command, "environment": values}
		}
	}
	return settings
}
