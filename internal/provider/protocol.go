package provider

import (
	"context"

	"kilogo/internal/catalog"
	"kilogo/internal/llm"
	"kilogo/internal/provider/chat"
	"kilogo/internal/provider/wire"
)

func speak(protocol catalog.Protocol, e wire.Endpoint, nativeCalls bool) llm.Model {
	if protocol != catalog.Chat || !nativeCalls {
		return unspoken(protocol)
	}
	return chat.New(e)
}

type unspoken catalog.Protocol

func (u unspoken) Stream(context.Context, llm.Request, func(llm.Event)) (llm.Reply, error) {
	return llm.Reply{}, &llm.Error{Message: "only Chat Completions with native tool calls is built so far, not " + string(u)}
}
