package chat

import (
	"encoding/json"
	"maps"
	"slices"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// forMoonshot returns tools with their schemas in Moonshot's subset of JSON Schema. One schema
// outside it, as MCP servers often have, gets every request refused.
func forMoonshot(tools []llm.ToolSpec) []llm.ToolSpec {
	tools = slices.Clone(tools)
	for i, tool := range tools {
		var schema wire.Object
		// One that needs no change keeps the order of its properties.
		if json.Unmarshal(tool.Schema, &schema) == nil && narrowParts(schema) {
			tools[i].Schema = wire.JSON(schema)
		}
	}
	return tools
}

func narrowParts(schema wire.Object) (changed bool) {
	if extra, ok := schema["additionalProperties"].(wire.Object); ok && len(extra) == 0 {
		schema["additionalProperties"], changed = true, true
	}
	parts := []any{schema["items"], schema["additionalProperties"]}
	for _, key := range []string{"anyOf", "oneOf", "allOf", "properties", "$defs", "definitions"} {
		list, _ := schema[key].([]any)
		members, _ := schema[key].(wire.Object)
		parts = slices.AppendSeq(append(parts, list...), maps.Values(members))
	}
	for _, part := range parts {
		if inner, ok := part.(wire.Object); ok {
			changed = narrow(inner) || changed
			changed = narrowParts(inner) || changed
		}
	}
	return changed
}

// narrow leaves a schema with a reference alone, or else with a type or alternatives but not both.
func narrow(schema wire.Object) (changed bool) {
	alternatives, _ := schema["anyOf"].([]any)
	switch kind := schema["type"]; {
	case schema["$ref"] != nil && len(schema) > 1:
		maps.DeleteFunc(schema, func(key string, _ any) bool { return key != "$ref" })
	case alternatives != nil && schema["properties"] != nil:
		delete(schema, "anyOf") // the tool still checks them
		schema["type"] = "object"
	case alternatives != nil && kind != nil:
		delete(schema, "type")
		for _, each := range alternatives {
			if alternative, ok := each.(wire.Object); ok && alternative["type"] == nil {
				alternative["type"] = kind
			}
		}
	case kind != nil || alternatives != nil || schema["$ref"] != nil || schema["oneOf"] != nil || schema["allOf"] != nil:
		return false
	case impliedType(schema) != "":
		schema["type"] = impliedType(schema)
	default:
		schema["anyOf"] = []wire.Object{{"type": "string"}, {"type": "number"}, {"type": "boolean"}, {"type": "object"}, {"type": "array"}}
	}
	return true
}

func impliedType(schema wire.Object) string {
	example := schema["const"]
	if values, _ := schema["enum"].([]any); len(values) > 0 {
		example = values[0]
	}
	switch example.(type) {
	case string:
		return "string"
	case float64:
		return "number"
	case bool:
		return "boolean"
	}
	if schema["properties"] != nil {
		return "object"
	}
	if schema["items"] != nil {
		return "array"
	}
	return ""
}
