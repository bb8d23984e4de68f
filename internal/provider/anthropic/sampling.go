package anthropic

import (
	"maps"

	"kilogo/internal/provider/wire"
)

// Sampling returns e without the options that its model would refuse. Since Claude 4.1 a request
// may not have both temperature and top_p, and the models after 4.6 take no sampling option at all.
func Sampling(e wire.Endpoint) *wire.Endpoint {
	e.Options = maps.Clone(e.Options)
	if e.IsModel("claude") && e.Options["temperature"] != nil {
		delete(e.Options, "topP")
	}
	if isAdaptive(e.Model, true) {
		for _, name := range []string{"temperature", "topP", "topK"} {
			delete(e.Options, name)
		}
	}
	return &e
}
