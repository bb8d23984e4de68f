package wire

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"kilogo/internal/llm"
)

// Blank stands for a message or result with no content, which most services refuse.
const Blank = "(empty)"

// OrBlank returns text, or Blank if it is only white space.
func OrBlank(text string) string {
	if IsBlank(text) {
		return Blank
	}
	return text
}

// IsBlank reports whether text is only white space.
func IsBlank(text string) bool { return strings.TrimSpace(text) == "" }

// TextOf joins the text of m's blocks of one kind.
func TextOf(m *llm.Message, kind llm.Kind) string {
	var texts []string
	for _, block := range m.Blocks {
		if block.Kind == kind && block.Text != "" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// DataURL returns the image as a data: URL.
func DataURL(image llm.Image) string {
	return "data:" + image.MIME + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// CallID returns the id to send for a call that the message caller made. A service gets its own
// ids back unchanged, as some hide data in them. Those of others become one that all accept.
func (e *Endpoint) CallID(caller *llm.Message, id string) string {
	const longest = 40 // OpenAI's limit, the lowest
	if caller.Origin == e.Origin || id != "" && len(id) <= longest && strings.IndexFunc(id, isUnsafe) < 0 {
		return id
	}
	return "call_" + Digest(id, 24)
}

// MistralCallID returns id as the nine letters and digits that Mistral's models demand.
func MistralCallID(id string) string {
	const length = 9
	if len(id) == length && strings.IndexFunc(id, isUnsafe) < 0 && !strings.ContainsAny(id, "_-") {
		return id
	}
	return Digest(id, length)
}

// Digest returns n letters and digits that depend on text.
func Digest(text string, n int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:n]
}

// ToolName returns name in a form that every service accepts. A model can call a tool by any
// name, and one invalid name in the history would get every later request refused.
func ToolName(name string) string {
	const longest = 64
	name = strings.Map(func(r rune) rune {
		if isUnsafe(r) {
			return '_'
		}
		return r
	}, name)
	if name == "" {
		return "unnamed"
	}
	return name[:min(len(name), longest)]
}

func isUnsafe(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

// Unsigned is what Gemini accepts in place of a thought signature, on calls that it did not make.
const Unsigned = "skip_thought_signature_validator"

// Speaks reports whether m has text or a call. Reasoning alone is not accepted as a message.
func Speaks(m *llm.Message) bool {
	return slices.ContainsFunc(m.Blocks, func(b llm.Block) bool { return b.Kind == llm.Call || b.Kind == llm.Text && !IsBlank(b.Text) })
}

// ResultImages introduces the user message that carries the images of results that cannot hold them.
const ResultImages = "The images from the tool results above:"

// FunctionTools returns an object whose member "tools" lists specs in the form of OpenAI's Chat, or nil for none.
func FunctionTools(specs []llm.ToolSpec) []byte {
	if len(specs) == 0 {
		return nil
	}
	var tools []Object
	for _, spec := range specs {
		tools = append(tools, Object{
			"type": "function", "function": Object{"name": spec.Name, "description": spec.Doc, "parameters": spec.Schema},
		})
	}
	return JSON(Object{"tools": tools})
}
