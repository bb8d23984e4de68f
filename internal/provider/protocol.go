package provider

import (
	"kilogo/internal/catalog"
	"kilogo/internal/llm"
	"kilogo/internal/provider/anthropic"
	"kilogo/internal/provider/bedrock"
	"kilogo/internal/provider/chat"
	"kilogo/internal/provider/gemini"
	"kilogo/internal/provider/ollama"
	"kilogo/internal/provider/responses"
	"kilogo/internal/provider/textcalls"
	"kilogo/internal/provider/wire"
)

func speak(protocol catalog.Protocol, e wire.Endpoint, nativeCalls bool) llm.Model {
	codec := chat.New
	switch protocol {
	case catalog.Responses:
		codec = responses.New
	case catalog.Anthropic:
		codec = anthropic.New
	case catalog.Gemini:
		codec = gemini.New
	case catalog.Bedrock:
		codec = bedrock.New
	case catalog.Ollama:
		codec = ollama.New
	}
	if !nativeCalls {
		return textcalls.New(codec(e))
	}
	return codec(e)
}
