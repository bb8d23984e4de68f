package tool

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// schema is the part of JSON Schema that every model protocol accepts.
type schema struct {
	Type        string     `json:"type"`
	Description string     `json:"description,omitempty"`
	Enum        []string   `json:"enum,omitempty"`
	Items       *schema    `json:"items,omitempty"`
	Properties  properties `json:"properties,omitempty"`
	Required    []string   `json:"required,omitempty"`
}

// properties keeps the order of the struct's fields. Models write arguments in the order given,
// and write a better newString after the oldString than before it.
type properties []property

type property struct {
	name string
	*schema
}

func (p properties) MarshalJSON() ([]byte, error) {
	members := make([]string, len(p))
	for i, each := range p {
		members[i] = fmt.Sprintf("%q:%s", each.name, each.encode())
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

func schemaOf(t reflect.Type) *schema {
	if t == reflect.TypeFor[RawObject]() {
		// Some providers refuse an object with no listed properties, or let the model write only {}.
		return &schema{Type: "string", Description: "A JSON object"}
	}
	switch t.Kind() {
	case reflect.String:
		return &schema{Type: "string"}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return &schema{Type: "integer"}
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Slice:
		return &schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Struct:
		return objectSchema(t)
	default:
		panic("tool: no schema for " + t.String())
	}
}

func objectSchema(t reflect.Type) *schema {
	object := &schema{Type: "object"}
	for field := range t.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
		member := schemaOf(field.Type)
		member.Description = cmp.Or(field.Tag.Get("desc"), member.Description)
		if values := field.Tag.Get("enum"); values != "" {
			member.Enum = strings.Split(values, ",")
		}
		object.Properties = append(object.Properties, property{name, member})
		if option == "" {
			object.Required = append(object.Required, name)
		}
	}
	return object
}

func (s *schema) encode() json.RawMessage {
	encoded, _ := json.Marshal(s) // strings and slices of them always encode
	return encoded
}

// decode fills args from the model's arguments. A missing or unknown parameter is an error: taken
// as its zero value, a misspelled "content" would empty a file.
func (s *schema) decode(raw json.RawMessage, args any) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(raw, &given); err != nil {
		return errors.New("the arguments must be one JSON object")
	}
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(s.names(), name) {
			return fmt.Errorf("there is no parameter %q; the parameters are %s", name, strings.Join(s.names(), ", "))
		}
	}
	fields := reflect.ValueOf(args).Elem()
	for i, param := range s.Properties {
		value, ok := given[param.name]
		if !ok && slices.Contains(s.Required, param.name) {
			return fmt.Errorf("the parameter %q is missing; call again with it", param.name)
		}
		if ok {
			if err := param.set(fields.Field(i), value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *schema) names() []string {
	names := make([]string, len(s.Properties))
	for i, param := range s.Properties {
		names[i] = param.name
	}
	return names
}

func (p property) set(field reflect.Value, value json.RawMessage) error {
	// Smaller models quote numbers, booleans and objects. The meaning is not in doubt.
	var unquoted string
	if field.Kind() != reflect.String && field.Type() != reflect.TypeFor[*string]() && json.Unmarshal(value, &unquoted) == nil {
		value = json.RawMessage(unquoted)
	}
	if err := json.Unmarshal(value, field.Addr().Interface()); err != nil && field.Type() == reflect.TypeFor[RawObject]() {
		return fmt.Errorf("the parameter %q must hold a JSON object: %w", p.name, err)
	} else if err != nil {
		return fmt.Errorf("the parameter %q must be of type %s", p.name, p.Type)
	}
	if p.Enum != nil && !slices.Contains(p.Enum, field.String()) {
		return fmt.Errorf("the parameter %q must be one of %s", p.name, strings.Join(p.Enum, ", "))
	}
	return nil
}
