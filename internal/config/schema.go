package config

import (
	"encoding/json"
	"math"
)

type schemaNode = map[string]any

// Schema returns the JSON Schema of a configuration file.
func Schema() ([]byte, error) {
	actions := schemaNode{"enum": []any{"allow", "ask", "deny", nil}}
	actionOr := func(inner schemaNode) schemaNode {
		return schemaNode{"anyOf": []any{actions, schemaNode{"type": "object", "additionalProperties": inner}}}
	}
	defs := schemaNode{"Permission": actionOr(actionOr(actions))}
	root := objectSchema(settingsShape(), defs)
	root["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	root["title"], root["type"], root["$defs"] = "kilogo configuration", "object", defs
	root["allowComments"], root["allowTrailingCommas"] = true, true // read by VS Code
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

func orNull(types ...string) []string { return append(types, "null") }

func schemaOf(s *shape, defs schemaNode) schemaNode {
	node := schemaNode{}
	switch s.form {
	case anything:
	case text:
		if node["type"] = orNull("string"); s.enum != nil {
			values := []any{nil}
			for _, value := range s.enum {
				values = append(values, value)
			}
			node["enum"] = values
		}
	case boolean:
		node["type"] = orNull("boolean")
	case count:
		node = schemaNode{"type": orNull("integer"), "minimum": s.least, "maximum": math.MaxInt32}
	case number:
		node = schemaNode{"type": orNull("number"), "minimum": s.least, "maximum": math.MaxInt32}
	case timeout:
		node["anyOf"] = []any{schemaOf(&shape{form: count}, defs), schemaNode{"const": false}}
	case list:
		node = schemaNode{"type": orNull("array"), "items": schemaOf(s.elem, defs)}
	case rules:
		node["$ref"] = "#/$defs/Permission"
	case record, flagOrRecord:
		if s.name == "" {
			node = objectSchema(s, defs)
			break
		}
		if node["$ref"] = "#/$defs/" + s.name; defs[s.name] == nil {
			defs[s.name] = true // a type may contain itself
			defs[s.name] = objectSchema(s, defs)
		}
	}
	if s.doc != "" {
		node["description"] = s.doc
	}
	return node
}

func objectSchema(s *shape, defs schemaNode) schemaNode {
	node := schemaNode{"type": orNull("object"), "additionalProperties": false}
	if s.form == flagOrRecord {
		node["type"] = orNull("object", "boolean")
	}
	if s.elem != nil {
		node["additionalProperties"] = schemaOf(s.elem, defs)
	}
	if s.fields != nil {
		properties := schemaNode{}
		for key, field := range s.fields {
			properties[key] = schemaOf(field, defs)
		}
		node["properties"] = properties
	}
	return node
}
