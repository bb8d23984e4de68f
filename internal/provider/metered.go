package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"kilogo/internal/auth/gateway"
	"kilogo/internal/llm"
)

// metered prices a model's replies, and adds to a refusal what only the registry knows of it.
type metered struct {
	llm.Model
	target target
}

func (m metered) Stream(ctx context.Context, req llm.Request, emit func(llm.Event)) (llm.Reply, error) {
	reply, err := m.Model.Stream(ctx, req, emit)
	if err == nil && reply.Cost == 0 { // else a gateway has reported what it charged
		reply.Cost = m.target.model.Cost.Of(reply.Usage)
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		if advice := m.target.advice(failure); advice != "" {
			advised := *failure
			advised.Message = strings.TrimRight(failure.Message, ". ") + ". " + advice
			return reply, &advised
		}
	}
	return reply, err
}

func (t target) advice(failure *llm.Error) string {
	switch place := t.credential.Place; {
	case t.ID == kilo && failure.Status == http.StatusPaymentRequired:
		return "Add credit at " + gateway.TopUpURL
	case failure.Failure != llm.Auth || failure.Status == 0:
		return ""
	case place.Ours():
		return fmt.Sprintf("The credential came from %s; to replace it, %s", place, t.signIn)
	case place != "":
		return "The credential came from " + string(place)
	case t.URL != "":
		return "No key was sent; " + t.signIn + t.orSetKey()
	}
	return ""
}
