package route

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
)

type object = map[string]any

// Description is what an OpenAPI document says beyond the routes.
type Description struct {
	Title, Version string
	Error          reflect.Type
	// Enums lists the values of named string types.
	Enums map[reflect.Type][]string
	// Unions lists, for a struct with the members "type" and "properties", the second by the first.
	Unions map[reflect.Type]map[string]reflect.Type
}

// OpenAPI returns the table's OpenAPI 3.1 document, ready for encoding/json.
func (t *Table) OpenAPI(description Description) map[string]any {
	d := &describer{Description: description, schemas: object{}, names: map[reflect.Type]string{}}
	paths := map[string]object{}
	for _, op := range t.operations {
		if paths[op.path] == nil {
			paths[op.path] = object{}
		}
		paths[op.path][strings.ToLower(op.method)] = d.operation(op)
	}
	return object{
		"openapi": "3.1.0", "info": object{"title": d.Title, "version": d.Version}, "paths": paths,
		"security": []object{{"basic": []string{}}, {"bearer": []string{}}},
		"components": object{"schemas": d.schemas, "securitySchemes": object{
			"basic": object{"type": "http", "scheme": "basic"}, "bearer": object{"type": "http", "scheme": "bearer"},
		}},
	}
}

type describer struct {
	Description
	schemas object
	names   map[reflect.Type]string
}

func (d *describer) operation(op operation) object {
	const jsonType = "application/json"
	content := func(mediaType string, t reflect.Type) object { return object{mediaType: object{"schema": d.schema(t)}} }
	responses := object{"default": object{"description": "A failure", "content": content(jsonType, d.Error)}}
	switch {
	case op.stream:
		responses["200"] = object{"description": "Server-sent events", "content": content("text/event-stream", op.out)}
	case op.out == reflect.TypeFor[None]():
		responses["204"] = object{"description": "Done"}
	default:
		responses["200"] = object{"description": "Done", "content": content(jsonType, op.out)}
	}
	described := object{"operationId": op.id, "summary": op.summary, "responses": responses}
	var parameters []object
	for _, field := range reflect.VisibleFields(op.in) {
		if name, required := queryName(field); name != "" {
			parameters = append(parameters, object{"name": name, "in": "query", "required": required, "schema": d.field(field)})
		} else if name := field.Tag.Get("path"); name != "" {
			parameters = append(parameters, object{"name": name, "in": "path", "required": true, "schema": d.field(field)})
		} else if field.Name == "Body" {
			described["requestBody"] = object{"required": true, "content": content(jsonType, field.Type)}
		}
	}
	if parameters != nil {
		described["parameters"] = parameters
	}
	return described
}

func (d *describer) field(field reflect.StructField) object {
	schema := d.schema(field.Type)
	if text := field.Tag.Get("desc"); text != "" {
		schema["description"] = text
	}
	if choices := field.Tag.Get("enum"); choices != "" {
		schema["enum"] = strings.Split(choices, ",")
	}
	return schema
}

func (d *describer) schema(t reflect.Type) object {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage]() || kind == reflect.Interface:
		return object{}
	case t == reflect.TypeFor[[]byte]():
		return object{"type": "string", "contentEncoding": "base64"}
	case d.Enums[t] != nil:
		return object{"type": "string", "enum": d.Enums[t]}
	case kind == reflect.String:
		return object{"type": "string"}
	case kind == reflect.Bool:
		return object{"type": "boolean"}
	case kind == reflect.Float64:
		return object{"type": "number"}
	case kind == reflect.Pointer:
		return d.schema(t.Elem())
	case kind == reflect.Slice:
		return object{"type": "array", "items": d.schema(t.Elem())}
	case kind == reflect.Map:
		return object{"type": "object", "additionalProperties": d.schema(t.Elem())}
	case kind != reflect.Struct:
		return object{"type": "integer"}
	case t.Name() == "":
		return d.record(t)
	}
	return object{"$ref": "#/components/schemas/" + d.component(t)}
}

func (d *describer) component(t reflect.Type) string {
	if name, known := d.names[t]; known {
		return name
	}
	capital := func(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
	name := capital(t.Name())
	if d.schemas[name] != nil {
		name = capital(path.Base(t.PkgPath())) + name
	}
	d.names[t], d.schemas[name] = name, object{} // taken first, as a type may hold itself
	if variants := d.Unions[t]; variants == nil {
		d.schemas[name] = d.record(t)
	} else {
		d.schemas[name] = d.union(t, variants)
	}
	return name
}

func (d *describer) union(t reflect.Type, variants map[string]reflect.Type) object {
	var choices []object
	for _, tag := range slices.Sorted(maps.Keys(variants)) {
		choice := d.record(t)
		maps.Copy(choice["properties"].(object), object{"type": object{"type": "string", "const": tag}, "properties": d.schema(variants[tag])})
		choices = append(choices, choice)
	}
	return object{"oneOf": choices}
}

func (d *describer) record(t reflect.Type) object {
	properties, required := object{}, []string{}
	for _, each := range members(t) {
		if properties[each.name] = d.field(each.StructField); each.required {
			required = append(required, each.name)
		}
	}
	return object{"type": "object", "properties": properties, "required": required}
}

// member is a field as encoding/json sees it.
type member struct {
	reflect.StructField
	name     string
	required bool
}

var knownMembers sync.Map // reflect.Type -> []member

func members(t reflect.Type) []member {
	if known, ok := knownMembers.Load(t); ok {
		return known.([]member)
	}
	var all []member
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() && !field.Anonymous && name != "-" {
			all = append(all, member{field, cmp.Or(name, field.Name), name != "" && options == ""})
		}
	}
	knownMembers.Store(t, all)
	return all
}
