package anthropic

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// Thinking returns the request fields that turn on Claude's reasoning as e's effort and options
// ask, and the beta feature that they need, if any. Bedrock takes the same fields.
func Thinking(e *wire.Endpoint, history []*llm.Message) (fields wire.Object, beta string) {
	fields = wire.Object{}
	option, ok := e.Options["thinking"].(wire.Object)
	if !ok {
		option, _ = e.Options["reasoningConfig"].(wire.Object)
	}
	optionEffort, _ := option["maxReasoningEffort"].(string)
	effort := cmp.Or(e.ReasoningEffort(), e.Option("effort"), optionEffort)
	switch kind := option["type"]; {
	case effort == "none" || kind == "disabled":
		if !isAdaptive(e.Model, true) { // it thinks only if asked
			break
		}
		if stoppable().MatchString(dashed(e.Model)) {
			fields["thinking"] = wire.Object{"type": "disabled"}
		} else {
			fields["output_config"] = wire.Object{"effort": "low"}
		}
	case effort == "" && kind == nil:
	case kind == "adaptive" || isAdaptive(e.Model, kind == "enabled"):
		// Newer models hide their reasoning unless asked.
		fields["thinking"] = wire.Object{"type": "adaptive", "display": cmp.Or[any](option["display"], "summarized")}
		if effort != "" {
			fields["output_config"] = wire.Object{"effort": strings.Replace(effort, "minimal", "low", 1)}
		}
	default:
		const least = 1024
		asked, _ := option["budgetTokens"].(float64)
		budget := cmp.Or(int(asked), wire.Budget(effort))
		if e.MaxOutput > 0 {
			budget = min(budget, e.MaxOutput*3/4) // the answer needs room too
		}
		if budget < least || e.IsModel("claude") && loopBeganUnsigned(e.Origin, history) {
			break
		}
		fields["thinking"] = wire.Object{"type": "enabled", "budget_tokens": budget}
		if e.IsModel("claude") && !e.IsModel("claude-3") {
			beta = "interleaved-thinking-2025-05-14"
		}
	}
	return fields, beta
}

// isAdaptive reports whether a model takes an effort and not a budget. The list is of the old
// models, so that new ones need no entry. Claude 4.6 takes either.
func isAdaptive(model string, budgetAsked bool) bool {
	model = dashed(model)
	for _, old := range []string{"claude-3", "-4-0", "-4-1", "-4-5", "-4-2025", "-4@"} {
		if strings.Contains(model, old) {
			return false
		}
	}
	return strings.Contains(model, "claude") && !strings.HasSuffix(model, "-4") && (!budgetAsked || !strings.Contains(model, "-4-6"))
}

func dashed(model string) string { return strings.ReplaceAll(strings.ToLower(model), ".", "-") }

// stoppable matches the models after 4.6 that can be told not to think. The others refuse that.
var stoppable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`-4-[78]|haiku-5-5|(opus|sonnet)-5($|@|-v|-\d{8})`)
})

// loopBeganUnsigned reports whether the history ends in a run of tool calls that did not start
// with this model's reasoning. With a budget, Claude refuses to think in the middle of such a run.
func loopBeganUnsigned(origin string, history []*llm.Message) bool {
	unsigned := false
	for i := len(history) - 2; i >= 0; i-- {
		m := history[i]
		if m.Role != llm.Assistant {
			continue
		}
		if history[i+1].Role != llm.Tool {
			break
		}
		unsigned = m.Origin != origin || len(m.Blocks) == 0 || m.Blocks[0].Kind != llm.Reasoning
	}
	return unsigned
}
