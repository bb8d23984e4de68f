package config

import (
	"reflect"
	"time"

	"kilogo/internal/config/jsonc"
)

// decode stores a checked value in target, from whose type s was made.
func decode(s *shape, n *jsonc.Node, target reflect.Value) {
	if !n.Given() {
		return
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	switch s.form {
	case anything:
		target.Set(reflect.ValueOf(n.Any()))
	case rules:
		target.Set(reflect.ValueOf(flatten(n)))
	case boolean:
		target.SetBool(n.Text == "true")
	case count:
		target.SetInt(int64(n.Float()))
	case number:
		target.SetFloat(n.Float())
	case timeout:
		target.SetInt(int64(n.Float()) * int64(time.Millisecond))
		if n.Is(jsonc.Bool) {
			target.SetInt(int64(NoTimeout))
		}
	case flagOrRecord:
		if target.Type() == reflect.TypeFor[Interleaved]() {
			target.Set(reflect.ValueOf(Interleaved{Enabled: n.Text != "false", Field: n.Get("field").Str()}))
		} else if n.Text != "false" {
			if target.Kind() == reflect.Map {
				target.Set(reflect.MakeMap(target.Type()))
			}
			for key, value := range n.Members() {
				decodeMember(s, key, value, target)
			}
		}
	case text:
		if instruction, ok := reflect.TypeAssert[*Instruction](target.Addr()); ok {
			instruction.Path = n.Text
		} else {
			target.SetString(n.Text)
		}
	case list:
		target.Set(reflect.MakeSlice(target.Type(), len(n.Items), len(n.Items)))
		for i, item := range n.Items {
			decode(s.elem, item, target.Index(i))
		}
	case record:
		for key, value := range n.Members() {
			decodeMember(s, key, value, target)
		}
	}
}

func decodeMember(s *shape, key string, value *jsonc.Node, target reflect.Value) {
	member := s.child(key)
	if !value.Given() || member.index < 0 {
		return
	}
	if target.Kind() == reflect.Struct {
		if target = target.Field(member.index); s.fields[key] != nil {
			decode(member, value, target)
			return
		}
	}
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	entry := reflect.New(target.Type().Elem()).Elem()
	decode(member, value, entry)
	target.SetMapIndex(reflect.ValueOf(key), entry)
}
