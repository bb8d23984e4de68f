package provider

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kilogo/internal/provider/wire"
)

var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// variants returns the names that --variant takes: levels of effort, then the user's own.
func (t target) variants() []string {
	names := t.model.Efforts()
	switch {
	case t.declared.Reasoning != nil && !*t.declared.Reasoning:
		names = nil
	case len(names) > 0:
	case t.model.Reasoning || !t.listed:
		names = slices.Clone(efforts) // only the server knows
	}
	for _, name := range slices.Sorted(maps.Keys(t.declared.Variants)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return t.declared.Variants[name]["disabled"] == true })
}

// applyOptions layers the model's options, the agent's and the variant's.
func (t target) applyOptions(e *wire.Endpoint, choice Choice) error {
	e.Options = merged(t.declared.Options, choice.Options)
	if t.settings.Options.SetCacheKey {
		e.Options["setCacheKey"] = true
	}
	if takes := t.declared.Temperature; takes != nil && !*takes {
		delete(e.Options, "temperature")
	}
	if choice.Variant == "" {
		return nil
	}
	if names := t.variants(); len(names) == 0 {
		return fmt.Errorf("%s has no variants; leave out %q", t.ref(), choice.Variant)
	} else if !slices.Contains(names, choice.Variant) {
		return fmt.Errorf("%s has no variant %q; choose one of: %s", t.ref(), choice.Variant, strings.Join(names, ", "))
	}
	own := merged(t.declared.Variants[choice.Variant], nil)
	delete(own, "disabled")
	if len(own) == 0 && slices.Contains(efforts, choice.Variant) {
		e.Effort, e.Reasons = choice.Variant, true
		delete(e.Options, "reasoningEffort")
	}
	e.Options = merged(e.Options, own)
	return nil
}

// merged returns a new map in which over's values replace base's, and objects merge.
func merged(base, over map[string]any) map[string]any {
	result := make(map[string]any, len(base)+len(over))
	maps.Copy(result, base)
	for key, value := range over {
		inner, innerIsObject := result[key].(map[string]any)
		if outer, ok := value.(map[string]any); ok && innerIsObject {
			value = merged(inner, outer)
		}
		result[key] = value
	}
	return result
}
