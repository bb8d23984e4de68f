package gateway

import (
	"context"
	"math"
	"slices"
	"strconv"

	"kilogo/internal/catalog"
)

// Models returns the models on offer to the account that can call tools.
func (c Client) Models(ctx context.Context) (map[string]catalog.Model, error) {
	var reply struct {
		Data []struct {
			ID, Name    string
			Context     int            `json:"context_length"`
			Pricing     map[string]any // dollars per token, as strings
			Parameters  []string       `json:"supported_parameters"`
			Trains      bool           `json:"mayTrainOnYourPrompts"`
			TopProvider struct {
				Output int `json:"max_completion_tokens"`
			} `json:"top_provider"`
			Architecture struct {
				Input []string `json:"input_modalities"`
			}
		}
	}
	if err := c.get(ctx, c.scoped("/openrouter", "models"), &reply); err != nil {
		return nil, err
	}
	models := map[string]catalog.Model{}
	for _, m := range reply.Data {
		if m.Parameters != nil && !slices.Contains(m.Parameters, "tools") {
			continue
		}
		price := func(name string) float64 {
			text, _ := m.Pricing[name].(string)
			perToken, _ := strconv.ParseFloat(text, 64)
			if perToken > 0 && perToken < 1 { // a router's price is -1
				return math.Round(perToken*1e12) / 1e6
			}
			return 0
		}
		models[m.ID] = catalog.Model{
			Name: m.Name, ToolCall: true, Reasoning: slices.Contains(m.Parameters, "reasoning"), Trains: m.Trains,
			Modalities: catalog.Modalities{Input: m.Architecture.Input},
			Limit:      catalog.Limit{Context: m.Context, Output: m.TopProvider.Output},
			Cost: catalog.Cost{Price: catalog.Price{
				Input: price("prompt"), Output: price("completion"),
				CacheRead: price("input_cache_read"), CacheWrite: price("input_cache_write"),
			}},
		}
	}
	return models, nil
}
