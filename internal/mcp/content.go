package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/internal/clip"
	"kilogo/internal/llm"
	"kilogo/internal/picture"
)

const (
	listResources = "list_resources"
	readResource  = "read_resource"
	maxImages     = 8
)

// render returns what a model can take of a reply, and names the rest.
func render(reply *sdk.CallToolResult) (text string, images []llm.Image) {
	var parts []string
	binary := func(kind string, data []byte) {
		switch image, _, err := (picture.Limits{}).Fit(data); {
		case err == nil && len(images) < maxImages:
			images = append(images, image)
			parts = append(parts, fmt.Sprintf("[image %d]", len(images)))
		case err == nil:
			parts = append(parts, "[a further image, not shown]")
		case !errors.Is(err, picture.ErrNotImage):
			parts = append(parts, fmt.Sprintf("[not shown: %v]", err))
		default:
			if text, ok := clip.Text(data); ok {
				parts = append(parts, text)
			} else {
				parts = append(parts, fmt.Sprintf("[%d bytes of %s, not shown]", len(data), kind))
			}
		}
	}
	spoke := false
	for _, content := range reply.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts, spoke = append(parts, c.Text), true
		case *sdk.ImageContent:
			binary(c.MIMEType, c.Data)
		case *sdk.AudioContent:
			parts = append(parts, fmt.Sprintf("[%d bytes of %s, not shown]", len(c.Data), c.MIMEType))
		case *sdk.ResourceLink:
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("Resource %s: %s %s", c.URI, c.Name, c.Description)))
		case *sdk.EmbeddedResource:
			if c.Resource == nil {
				continue
			}
			if parts = append(parts, "Resource "+c.Resource.URI+":"); c.Resource.Blob != nil {
				binary(c.Resource.MIMEType, c.Resource.Blob)
			} else {
				parts = append(parts, c.Resource.Text)
			}
		}
	}
	if reply.StructuredContent != nil && !spoke {
		encoded, _ := json.Marshal(reply.StructuredContent) // it was decoded from JSON
		parts = append(parts, string(encoded))
	}
	return strings.Join(parts, "\n"), images
}

func resourceTools(server string) []Entry {
	entry := func(name, doc, schema string) Entry {
		return Entry{Spec: llm.ToolSpec{Doc: doc, Schema: []byte(schema)}, Tool: name, Builtin: true, portable: true}
	}
	return []Entry{
		entry(listResources, "List the resources of "+server+".", `{"type":"object","properties":{}}`),
		entry(readResource, "Read a resource of "+server+".", `{"type":"object","properties":{"uri":{"type":"string"}},"required":["uri"]}`),
	}
}

func useResources(ctx context.Context, session *sdk.ClientSession, name string, args json.RawMessage) (*sdk.CallToolResult, error) {
	reply := &sdk.CallToolResult{}
	if name == listResources {
		resources, err := collect(session.Resources(ctx, nil))
		for _, each := range resources {
			reply.Content = append(reply.Content, &sdk.ResourceLink{URI: each.URI, Name: each.Name, Description: each.Description})
		}
		templates, templatesErr := collect(session.ResourceTemplates(ctx, nil))
		for _, each := range templates {
			reply.Content = append(reply.Content, &sdk.ResourceLink{URI: each.URITemplate, Name: each.Name, Description: each.Description})
		}
		return reply, errors.Join(err, templatesErr)
	}
	var wanted struct{ URI string }
	if json.Unmarshal(args, &wanted) != nil || wanted.URI == "" {
		return nil, errors.New("give the resource's uri, as a string")
	}
	read, err := session.ReadResource(ctx, &sdk.ReadResourceParams{URI: wanted.URI})
	if err != nil {
		return nil, err
	}
	for _, contents := range read.Contents {
		reply.Content = append(reply.Content, &sdk.EmbeddedResource{Resource: contents})
	}
	return reply, nil
}
