package catalog

import "kilogo/internal/llm"

// Model describes one model, in the format of models.dev.
type Model struct {
	Name       string            `json:"name,omitempty"`
	ToolCall   bool              `json:"tool_call"`
	Reasoning  bool              `json:"reasoning,omitempty"`
	Controls   []ReasoningOption `json:"reasoning_options,omitempty"`
	Modalities Modalities        `json:"modalities,omitzero"`
	Limit      Limit             `json:"limit,omitzero"`
	Cost       Cost              `json:"cost,omitzero"`
	Status     string            `json:"status,omitempty"`
	// Driver leaves out the address that models.dev may give: a catalog must not redirect a key.
	Driver Driver `json:"provider,omitzero"`
	Trains bool   `json:"mayTrainOnYourPrompts,omitempty"`
}

// Driver names the protocol of a model that does not use its vendor's.
type Driver struct {
	NPM string `json:"npm,omitempty"`
}

// ReasoningOption is one way to steer a model's reasoning.
type ReasoningOption struct {
	Type   string   `json:"type"`
	Values []string `json:"values,omitempty"`
}

// Efforts returns the levels of effort that the model is known to accept.
func (m Model) Efforts() []string {
	var efforts []string
	for _, control := range m.Controls {
		for _, value := range control.Values {
			if control.Type == "effort" && value != "" {
				efforts = append(efforts, value)
			}
		}
	}
	return efforts
}

// Modalities lists kinds of content, such as "text" and "image".
type Modalities struct {
	Input []string `json:"input,omitempty"`
}

// Limit is in tokens; zero is unknown.
type Limit struct {
	Context int `json:"context,omitempty"`
	Input   int `json:"input,omitempty"`
	Output  int `json:"output,omitempty"`
}

// Price is in US dollars per million tokens. A cache price of zero means the price of input.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read,omitempty"`
	CacheWrite float64 `json:"cache_write,omitempty"`
}

// Cost is a price, and the dearer ones that apply to the whole of a long request.
type Cost struct {
	Price
	Tiers    []Tier `json:"tiers,omitempty"`
	Over200K *Price `json:"context_over_200k,omitempty"` // used if there are no Tiers
}

// Tier is the price of requests that are longer than Above.Size tokens.
type Tier struct {
	Price
	Above struct {
		Size int `json:"size"`
	} `json:"tier"`
}

// Of returns what a request and its reply cost, in US dollars.
func (c Cost) Of(u llm.Usage) float64 {
	p := c.priceAt(u.Input + u.CacheRead + u.CacheWrite)
	if p.CacheRead == 0 {
		p.CacheRead = p.Input
	}
	if p.CacheWrite == 0 {
		p.CacheWrite = p.Input
	}
	return (float64(u.Input)*p.Input + float64(u.CacheRead)*p.CacheRead +
		float64(u.CacheWrite)*p.CacheWrite + float64(u.Output+u.Reasoning)*p.Output) / 1e6
}

func (c Cost) priceAt(tokens int) Price {
	if len(c.Tiers) == 0 && c.Over200K != nil && tokens > 200_000 {
		return *c.Over200K
	}
	price, passed := c.Price, 0
	for _, tier := range c.Tiers {
		if size := tier.Above.Size; tokens > size && size > passed {
			price, passed = tier.Price, size
		}
	}
	return price
}
