package config

import (
	"reflect"
	"strings"
	"sync"

	"kilogo/internal/policy"
)

// form is what a setting's value must look like.
type form int

const (
	anything form = iota
	text
	boolean
	count   // a whole number, not negative
	number  // not negative
	timeout // a count of milliseconds, or false
	list    // of elem
	record  // named fields, and other keys if it has an elem
	rules   // permission rules
	flagOrRecord
)

// shape describes one setting, for checking files and for the JSON Schema.
type shape struct {
	form    form
	name    string // of its Go struct
	doc     string
	enum    []string
	least   int    // of a count or number
	project string // the `project` tag
	index   int    // in the Go struct; -1 for a key that has no field
	fields  map[string]*shape
	elem    *shape

	// unbuilt says what a user who sets this key would miss; such a key draws a warning.
	unbuilt string
	// strict makes an unknown key an error.
	strict bool
}

// child returns the shape of a member or item, or nil for an unknown key.
func (s *shape) child(key string) *shape {
	if field := s.fields[key]; field != nil {
		return field
	}
	if s.form == anything || s.form == rules {
		return s
	}
	return s.elem
}

var settingsShape = sync.OnceValue(func() *shape {
	known := map[reflect.Type]*shape{}
	root := shapeOf(reflect.TypeFor[Settings](), known)
	addKiloKeys(root)
	root.fields["sandbox"].strict = true
	root.fields["sandbox"].fields["limits"].strict = true
	return root
})

// shapeOf returns a new shape for t. Those of one struct type share their fields.
func shapeOf(t reflect.Type, known map[reflect.Type]*shape) *shape {
	switch t {
	case reflect.TypeFor[[]policy.Rule]():
		return &shape{form: rules}
	case reflect.TypeFor[Timeout]():
		return &shape{form: timeout}
	case reflect.TypeFor[Instruction]():
		return &shape{form: text}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return shapeOf(t.Elem(), known)
	case reflect.String:
		return &shape{form: text}
	case reflect.Bool:
		return &shape{form: boolean}
	case reflect.Int:
		return &shape{form: count}
	case reflect.Float64:
		return &shape{form: number}
	case reflect.Slice:
		return &shape{form: list, elem: shapeOf(t.Elem(), known)}
	case reflect.Map:
		return &shape{form: record, elem: shapeOf(t.Elem(), known)}
	case reflect.Struct:
		s := *structShape(t, known)
		return &s
	default:
		return &shape{form: anything}
	}
}

func structShape(t reflect.Type, known map[reflect.Type]*shape) *shape {
	if s := known[t]; s != nil {
		return s
	}
	s := &shape{form: record, name: t.Name(), fields: make(map[string]*shape, t.NumField())}
	if t == reflect.TypeFor[Interleaved]() {
		s.form = flagOrRecord
	}
	known[t] = s
	for i := range t.NumField() {
		field := t.Field(i)
		switch key := field.Tag.Get("json"); key {
		case "-":
		case "*":
			s.elem = &shape{form: anything, index: i}
		default:
			member := shapeOf(field.Type, known)
			member.index, member.doc, member.project = i, field.Tag.Get("doc"), field.Tag.Get("project")
			if enum := field.Tag.Get("enum"); enum != "" {
				member.enum = strings.Split(enum, ",")
			}
			if field.Tag.Get("zero") != "" {
				member.least = 1
			}
			s.fields[key] = member
		}
	}
	return s
}
