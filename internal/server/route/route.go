// Package route serves typed functions as JSON over HTTP, and describes them in OpenAPI.
//
// A function's input is a struct. Its fields with a `path` or `query` tag come from the URL, and
// its field Body from the request's body. A field of the body is required unless its JSON tag says
// omitempty or omitzero. The tags `desc` and `enum` document a field.
package route

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"kilogo/internal/api"
)

// Table is a set of routes.
type Table struct {
	Mux *http.ServeMux
	// Reply sends a function's result, or its error.
	Reply func(w http.ResponseWriter, r *http.Request, result any, err error)

	operations []operation
}

type operation struct {
	method, path, id, summary string
	in, out                   reflect.Type
	stream                    bool
}

// None is an input with no fields, or a result with no body.
type None struct{}

// Shortener is a body that drops what it has no use for before it is decoded.
type Shortener interface{ Shorten(body []byte) []byte }

// Invalid returns the error for a request that cannot be understood.
func Invalid(format string, args ...any) error { return api.Errorf(fs.ErrInvalid, format, args...) }

// Add serves handle at a pattern such as "GET /session/{sessionID}". id names it in OpenAPI.
func Add[In, Out any](t *Table, pattern, id, summary string, handle func(context.Context, In) (Out, error)) {
	add[In, Out](t, pattern, operation{id: id, summary: summary}, func(w http.ResponseWriter, r *http.Request, in In) error {
		out, err := handle(r.Context(), in)
		if err == nil {
			fill(reflect.ValueOf(&out))
			t.Reply(w, r, out, nil)
		}
		return err
	})
}

// Stream is Add for server-sent events, each of which holds an Event. handle may return an error
// only before it writes.
func Stream[In, Event any](t *Table, pattern, id, summary string, handle func(http.ResponseWriter, *http.Request, In) error) {
	add[In, Event](t, pattern, operation{id: id, summary: summary, stream: true}, handle)
}

func add[In, Out any](t *Table, pattern string, op operation, handle func(http.ResponseWriter, *http.Request, In) error) {
	op.method, op.path, _ = strings.Cut(pattern, " ")
	op.in, op.out = reflect.TypeFor[In](), reflect.TypeFor[Out]()
	t.operations = append(t.operations, op)
	t.Mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		var in In
		err := bind(reflect.ValueOf(&in).Elem(), r)
		if err == nil {
			err = handle(w, r, in)
		}
		if err != nil {
			t.Reply(w, r, nil, err)
		}
	})
}

func bind(in reflect.Value, r *http.Request) error {
	query := r.URL.Query()
	for _, field := range reflect.VisibleFields(in.Type()) {
		value := in.FieldByIndex(field.Index)
		switch name, required := queryName(field); {
		case field.Name == "Body":
			if err := decode(value, r.Body); err != nil {
				return err
			}
		case field.Tag.Get("path") != "":
			value.SetString(r.PathValue(field.Tag.Get("path")))
		case name != "" && query.Get(name) != "":
			if err := parse(value, query.Get(name)); err != nil {
				return Invalid("%s is %.80q, but must be of type %s", name, query.Get(name), value.Kind())
			}
			if err := checkEnum(name, field, value); err != nil {
				return err
			}
		case required && !query.Has(name):
			return Invalid("the query needs %s", name)
		}
	}
	// Only past the end of a body does net/http notice that a client has hung up.
	_, err := io.Copy(io.Discard, r.Body)
	return err
}

func queryName(field reflect.StructField) (name string, required bool) {
	return strings.CutSuffix(field.Tag.Get("query"), ",required")
}

func parse(into reflect.Value, text string) error {
	switch into.Kind() {
	case reflect.Bool:
		on, err := strconv.ParseBool(text)
		into.SetBool(on)
		return err
	case reflect.Int, reflect.Int64:
		n, err := strconv.ParseUint(text, 10, 62)
		into.SetInt(int64(n))
		return err
	}
	into.SetString(text)
	return nil
}

// buffers spare the collector a document at every key that is typed in an editor.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func decode(into reflect.Value, body io.Reader) error {
	const mostKept = 4 << 20
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(body); err != nil {
		return Invalid("cannot read the body: %w", err)
	}
	if buffer.Cap() <= mostKept {
		defer buffers.Put(buffer)
	}
	data := buffer.Bytes()
	if shortener, ok := into.Interface().(Shortener); ok {
		data = shortener.Shorten(data)
	}
	if len(data) > 0 {
		if err := json.Unmarshal(data, into.Addr().Interface()); err != nil {
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return Invalid("%s cannot be a JSON %s; see /doc", strings.TrimSuffix("body."+wrong.Field, "."), wrong.Value)
			}
			return Invalid("the body is not JSON: %w", err)
		}
	}
	return validate("body", into)
}

// validate checks that required text and lists are there, and that each choice is one on offer.
func validate(at string, value reflect.Value) error {
	switch value.Kind() {
	case reflect.Pointer:
		return validate(at, value.Elem())
	case reflect.Slice:
		for i := 0; i < value.Len() && value.Type().Elem().Kind() == reflect.Struct; i++ {
			if err := validate(fmt.Sprintf("%s[%d]", at, i), value.Index(i)); err != nil {
				return err
			}
		}
	case reflect.Struct:
		for _, each := range members(value.Type()) {
			inner, name := value.FieldByIndex(each.Index), at+"."+each.name
			if kind := inner.Kind(); each.required && (kind == reflect.String || kind == reflect.Slice) && inner.IsZero() {
				return Invalid("%s is missing", name)
			}
			if err := errors.Join(checkEnum(name, each.StructField, inner), validate(name, inner)); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkEnum(name string, field reflect.StructField, value reflect.Value) error {
	if choices := field.Tag.Get("enum"); choices != "" && !value.IsZero() && !slices.Contains(strings.Split(choices, ","), value.String()) {
		return Invalid("%s is %.80q; use one of %s", name, value.String(), choices)
	}
	return nil
}

// fill makes required lists and maps that are nil empty, so that no client meets a null.
func fill(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		fill(value.Elem())
	case reflect.Map:
		if value.IsNil() && value.CanSet() {
			value.Set(reflect.MakeMap(value.Type()))
		}
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			return
		}
		if value.IsNil() && value.CanSet() {
			value.Set(reflect.MakeSlice(value.Type(), 0, 0))
		}
		for i := range value.Len() {
			fill(value.Index(i))
		}
	case reflect.Struct:
		for _, each := range members(value.Type()) {
			if inner := value.FieldByIndex(each.Index); each.required || !inner.IsZero() {
				fill(inner)
			}
		}
	}
}
