package wire

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"kilogo/internal/llm"
)

// Post is Stream for a call whose request and reply are each one JSON value. It sets x's Body and Read.
func (e Endpoint) Post(ctx context.Context, x Exchange, request, reply any) error {
	x.Body = &Body{whole: true}
	x.Body.Append(JSON(request))
	x.Read = func(body io.Reader, draft *Draft) error {
		err := json.NewDecoder(body).Decode(reply)
		if errors.As(err, new(*json.SyntaxError)) || errors.As(err, new(*json.UnmarshalTypeError)) {
			return &llm.Error{Message: "the reply is not what this API sends: " + err.Error() + ". Check the address"}
		}
		if err == nil {
			draft.Finish = llm.Stop
		}
		return err
	}
	_, err := e.Stream(ctx, llm.Request{}, func(llm.Event) {}, x)
	return err
}
