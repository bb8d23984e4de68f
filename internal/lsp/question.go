package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// question is one call of the tool.
type question struct {
	toolArgs
	path string
	at   position
	out  *answer
}

// oneOrMany is a list that a server may give as its only member.
type oneOrMany[T any] []T

// UnmarshalJSON implements json.Unmarshaler.
func (l *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && data[0] != 'n' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(l))
}

// item holds any of the protocol's forms of a place or a symbol.
type item struct {
	URI, TargetURI                              string
	Range, SelectionRange, TargetSelectionRange *span
	Location                                    *item
	Name, Detail, ContainerName                 string
	Kind                                        int
	Children                                    []item
}

func (i item) where() (uri string, at position) {
	if i.Location != nil {
		return i.Location.where()
	}
	return cmp.Or(i.TargetURI, i.URI), cmp.Or(i.TargetSelectionRange, i.SelectionRange, i.Range, &span{}).Start
}

func (i item) label() string {
	kinds := strings.Fields(`symbol file module namespace package class method property field constructor enum interface function variable
		constant string number boolean array object key null member struct event operator type-parameter`)
	if i.Kind < 0 || i.Kind >= len(kinds) {
		i.Kind = 0
	}
	return oneLine(kinds[i.Kind] + " " + i.Name)
}

func (q question) params() object {
	return object{"textDocument": identifier(q.path), "position": q.at}
}

func (q question) put(ctx context.Context, c *client) (err error) {
	switch q.Operation {
	case "goToDefinition":
		err = q.places(ctx, c, "textDocument/definition", q.params())
	case "goToImplementation":
		err = q.places(ctx, c, "textDocument/implementation", q.params())
	case "findReferences":
		params := q.params()
		params["context"] = object{"includeDeclaration": true}
		err = q.places(ctx, c, "textDocument/references", params)
	case "hover":
		err = q.hover(ctx, c)
	case "documentSymbol":
		err = q.symbols(ctx, c, "textDocument/documentSymbol", object{"textDocument": identifier(q.path)})
	case "workspaceSymbol":
		err = q.symbols(ctx, c, "workspace/symbol", object{"query": q.Query})
	case "prepareCallHierarchy":
		err = q.symbols(ctx, c, "textDocument/prepareCallHierarchy", q.params())
	default:
		err = q.calls(ctx, c)
	}
	if why, is := errors.AsType[*refusal](err); is && why.Code == methodNotFound {
		return &refusal{Message: fmt.Sprintf("it does not have %s; use grep", q.Operation)}
	}
	return err
}

func (q question) places(ctx context.Context, c *client, method string, params object) error {
	var found oneOrMany[item]
	err := c.call(ctx, method, params, &found)
	slices.SortFunc(found, func(a, b item) int {
		fileA, atA := a.where()
		fileB, atB := b.where()
		return cmp.Or(cmp.Compare(fileA, fileB), cmp.Compare(atA.Line, atB.Line), cmp.Compare(atA.Character, atB.Character))
	})
	for _, each := range found {
		uri, at := each.where()
		q.out.addPlace(uri, at, "")
	}
	return err
}

func (q question) symbols(ctx context.Context, c *client, method string, params object) error {
	var found []item
	err := c.call(ctx, method, params, &found)
	if q.Operation == "documentSymbol" {
		q.outline(found, "")
		return err
	}
	for _, each := range found {
		uri, at := each.where()
		q.out.addPlace(uri, at, each.label())
	}
	return err
}

func (q question) outline(symbols []item, indent string) {
	text, _ := q.out.text(q.path)
	slices.SortStableFunc(symbols, func(a, b item) int {
		_, atA := a.where()
		_, atB := b.where()
		return cmp.Compare(atA.Line, atB.Line)
	})
	for _, each := range symbols {
		_, at := each.where()
		q.out.add(fmt.Sprintf("%s%d:%d: %s", indent, at.Line+1, columnAt(text.at(at.Line), at.Character), oneLine(each.label()+" "+each.Detail)))
		q.outline(each.Children, indent+"  ")
	}
}

// markup is any of the protocol's forms of a text.
type markup struct{ Value string }

// UnmarshalJSON implements json.Unmarshaler.
func (m *markup) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &m.Value)
	}
	return json.Unmarshal(data, (*struct{ Value string })(m))
}

func (q question) hover(ctx context.Context, c *client) error {
	// A hover quotes the definition, with its comment and a constant's value.
	var definitions oneOrMany[item]
	if err := c.call(ctx, "textDocument/definition", q.params(), &definitions); err != nil && !refused(err) {
		return err
	}
	for _, each := range definitions {
		uri, _ := each.where()
		if path, isFile := toPath(uri); isFile && !q.out.files.allows(path) {
			q.out.withheld++
			return nil
		}
	}
	var found struct{ Contents oneOrMany[markup] }
	err := c.call(ctx, "textDocument/hover", q.params(), &found)
	for _, part := range found.Contents {
		for line := range strings.Lines(strings.TrimSpace(part.Value)) {
			q.out.add(strings.TrimRight(line, "\r\n"))
		}
	}
	return err
}

func (q question) calls(ctx context.Context, c *client) error {
	var subjects []json.RawMessage // passed back whole, since they hold the server's own data
	if err := c.call(ctx, "textDocument/prepareCallHierarchy", q.params(), &subjects); err != nil {
		return err
	}
	for _, subject := range subjects {
		var function item
		_ = json.Unmarshal(subject, &function) // what cannot be decoded has no file, and is not looked into
		if path, isFile := toPath(function.URI); q.Operation == "outgoingCalls" && (!isFile || !q.out.files.allows(path)) {
			q.out.withheld++
			continue
		}
		var calls []struct {
			From, To   *item
			FromRanges []span
		}
		if err := c.call(ctx, "callHierarchy/"+q.Operation, object{"item": subject}, &calls); err != nil {
			return err
		}
		for _, call := range calls {
			other := cmp.Or(call.From, call.To, &item{})
			uri, at := other.where()
			if call.From == nil || len(call.FromRanges) == 0 {
				q.out.addPlace(uri, at, other.label())
				continue
			}
			for _, site := range call.FromRanges {
				q.out.addPlace(uri, site.Start, "in "+other.label())
			}
		}
	}
	return nil
}
