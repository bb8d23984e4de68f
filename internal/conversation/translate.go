package conversation

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

const interruptedResult = "Interrupted: the agent was stopped before this call returned. It may have had none, some or all of its effect, so check before you repeat it."

// translate returns a stored message in the form that a model takes. This is the one place where
// history is repaired: whatever a kill or an import left behind, each call comes out with valid
// arguments, an id of its own and exactly one result, and no message is empty.
func (c *Conversation) translate(stored api.Message) []*llm.Message {
	if stored.Info.Role == api.User {
		return userMessage(stored.Parts)
	}
	reply := &llm.Message{Role: llm.Assistant, Origin: stored.Info.ProviderID + "/" + stored.Info.ModelID}
	results := &llm.Message{Role: llm.Tool}
	for _, part := range stored.Parts {
		switch {
		case part.Type == api.TextPart && !part.Ignored && (strings.TrimSpace(part.Text) != "" || part.Opaque != nil):
			reply.Blocks = append(reply.Blocks, llm.Block{Kind: llm.Text, Text: part.Text, Opaque: part.Opaque})
		case part.Type == api.ReasoningPart:
			reply.Blocks = append(reply.Blocks, llm.Block{Kind: llm.Reasoning, Text: part.Text, Opaque: part.Opaque})
		case part.Type == api.ToolPart && part.State != nil:
			call := c.call(part)
			reply.Blocks = append(reply.Blocks, call)
			results.Blocks = append(results.Blocks, result(call, part.State))
		}
	}
	switch {
	case len(results.Blocks) > 0:
		return []*llm.Message{reply, results}
	case strings.TrimSpace(reply.Text()) != "":
		return []*llm.Message{reply}
	}
	return nil
}

func userMessage(parts []api.Part) []*llm.Message {
	message := &llm.Message{Role: llm.User}
	for _, part := range parts {
		if part.Type == api.TextPart && !part.Ignored && strings.TrimSpace(part.Text) != "" {
			message.Blocks = append(message.Blocks, llm.Block{Kind: llm.Text, Text: part.Text})
		} else if images := imagesIn(part); images != nil {
			message.Blocks = append(message.Blocks, llm.Block{Kind: llm.Picture, Images: images})
		}
	}
	if len(message.Blocks) == 0 {
		return nil
	}
	return []*llm.Message{message}
}

func (c *Conversation) call(part api.Part) llm.Block {
	call := llm.Block{Kind: llm.Call, CallID: part.CallID, Tool: wire.ToolName(part.Tool), Args: part.State.Input, Opaque: part.Opaque}
	for n := len(c.callIDs); call.CallID == "" || c.callIDs[call.CallID]; n++ {
		call.CallID = fmt.Sprintf("call_r%d", n)
	}
	c.callIDs[call.CallID] = true
	if !bytes.HasPrefix(call.Args, []byte("{")) {
		call.Args = json.RawMessage("{}")
	}
	return call
}

func result(call llm.Block, state *api.ToolState) llm.Block {
	block := llm.Block{Kind: llm.Result, CallID: call.CallID, Tool: call.Tool}
	switch state.Status {
	case api.Completed:
		block.Text, block.Images = cmp.Or(state.Output, noOutput), imagesIn(state.Attachments...)
	case api.Failed:
		block.Text, block.Failed = cmp.Or(state.Error, noOutput), true
	default:
		block.Text, block.Failed = interruptedResult, true
	}
	return block
}

// ImagePart returns the part that holds an image.
func ImagePart(name string, image llm.Image) api.Part {
	url := "data:" + image.MIME + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
	return api.Part{Type: api.FilePart, MIME: image.MIME, Filename: name, URL: url}
}

func imagesIn(parts ...api.Part) []llm.Image {
	var images []llm.Image
	for _, part := range parts {
		encoded, inline := strings.CutPrefix(part.URL, "data:"+part.MIME+";base64,")
		if !inline || !strings.HasPrefix(part.MIME, "image/") {
			continue
		}
		if data, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			images = append(images, llm.Image{MIME: part.MIME, Data: data})
		}
	}
	return images
}
