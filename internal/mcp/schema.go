package mcp

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

type object = map[string]any

var parameterName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`) })

// refusedPattern finds lookaround and Unicode classes, for which OpenAI refuses the whole request.
var refusedPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(\?<?[=!]|\\[pP]`) })

// normalize rewrites a tool's schema into the JSON Schema that providers accept, and reports
// whether that worked. One schema that a provider rejects would fail every request.
func normalize(input any) (encoded json.RawMessage, portable bool) {
	var top object
	if data, err := json.Marshal(input); err != nil || json.Unmarshal(data, &top) != nil || top == nil {
		top = object{}
	}
	flatten(top)
	mend(top)
	encoded, _ = json.Marshal(top) // it was decoded from JSON
	var parsed jsonschema.Schema
	if json.Unmarshal(encoded, &parsed) != nil {
		return encoded, false
	}
	for name := range parsed.Properties {
		if !parameterName().MatchString(name) {
			return encoded, false
		}
	}
	_, err := parsed.Resolve(nil)
	return encoded, err == nil
}

// flatten makes the top a plain object, which has the properties of all its alternatives.
func flatten(top object) {
	properties, _ := top["properties"].(object)
	if properties == nil {
		properties = object{}
	}
	required, _ := top["required"].([]any)
	absorb := func(part any, binding bool) {
		schema, _ := part.(object)
		if ref, ok := schema["$ref"].(string); ok && strings.HasPrefix(ref, "#/") {
			schema = top
			for key := range strings.SplitSeq(ref[len("#/"):], "/") {
				schema, _ = schema[key].(object)
			}
		}
		own, _ := schema["properties"].(object)
		for name, property := range own {
			if other, both := properties[name]; both && !binding {
				property = object{"anyOf": []any{other, property}}
			}
			properties[name] = property
		}
		if names, ok := schema["required"].([]any); ok && binding {
			required = append(required, names...)
		}
	}
	if ref, ok := top["$ref"]; ok {
		absorb(object{"$ref": ref}, true)
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		parts, _ := top[key].([]any)
		const most = 64 // each may be a reference to something large
		for _, part := range parts[:min(len(parts), most)] {
			absorb(part, key == "allOf")
		}
	}
	for _, key := range []string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"} {
		delete(top, key)
	}
	top["type"], top["properties"], top["required"] = "object", properties, required
}

// mend corrects the spellings of older drafts, and the usual mistakes.
func mend(value any) {
	schema, ok := value.(object)
	if !ok {
		return
	}
	delete(schema, "$schema")
	mendType(schema)
	mendRequired(schema)
	if pattern, _ := schema["pattern"].(string); refusedPattern().MatchString(pattern) {
		delete(schema, "pattern") // the server still checks it
	}
	for _, key := range []string{"exclusiveMinimum", "exclusiveMaximum"} {
		if _, old := schema[key].(bool); old {
			delete(schema, key)
		}
	}
	if tuple, ok := schema["items"].([]any); ok {
		schema["prefixItems"], schema["items"] = tuple, object{}
	}
	for _, key := range []string{"items", "additionalProperties", "not", "propertyNames", "contains", "if", "then", "else"} {
		mend(schema[key])
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf", "prefixItems"} {
		parts, _ := schema[key].([]any)
		for _, part := range parts {
			mend(part)
		}
	}
	for _, key := range []string{"properties", "patternProperties", "$defs", "definitions"} {
		members, _ := schema[key].(object)
		for member := range maps.Values(members) {
			mend(member)
		}
	}
}

func mendType(schema object) {
	types, several := schema["type"].([]any)
	if !several {
		types = []any{schema["type"]}
	}
	known := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	for _, each := range types {
		name, _ := each.(string)
		if !slices.Contains(known, name) {
			delete(schema, "type")
		}
		if name == "array" && schema["items"] == nil {
			schema["items"] = object{}
		}
	}
}

func mendRequired(schema object) {
	names, _ := schema["required"].([]any)
	properties, _ := schema["properties"].(object)
	var kept []any
	for _, each := range names {
		if name, ok := each.(string); ok && properties[name] != nil && !slices.Contains(kept, each) {
			kept = append(kept, name)
		}
	}
	if schema["required"] = kept; kept == nil {
		delete(schema, "required")
	}
}
