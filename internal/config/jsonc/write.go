package jsonc

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

const indentUnit = "  "

// String returns n as JSON on one line, with its keys in order.
func (n *Node) String() string { return string(n.write(nil, "")) }

// Indented returns n as JSON with a line for each key.
func (n *Node) Indented() string { return string(n.write(nil, "\n")) }

// write appends n to out. margin is the line break and indentation of the line that n starts on,
// or empty to keep to one line.
func (n *Node) write(out []byte, margin string) []byte {
	switch {
	case !n.Given():
		return append(out, "null"...)
	case n.Kind == String && !n.Bare:
		return append(out, quote(n.Text)...)
	case n.Kind == Array:
		out = append(out, '[')
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ", "...)
			}
			out = item.write(out, "")
		}
		return append(out, ']')
	case n.Kind == Object:
		inner, separator := "", ", "
		if margin != "" {
			inner, separator = margin+indentUnit, ","
		}
		out = append(out, '{')
		for i, key := range n.keys {
			if i > 0 {
				out = append(out, separator...)
			}
			out = append(append(append(out, inner...), quote(key)...), ": "...)
			out = n.fields[key].write(out, inner)
		}
		if !n.Empty() {
			out = append(out, margin...)
		}
		return append(out, '}')
	default:
		return append(out, n.Text...)
	}
}

// quote returns text as a JSON string in which every character can be seen.
func quote(text string) hujson.Literal {
	var out []byte
	for _, r := range string(hujson.String(text)) {
		if unicode.IsPrint(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// Rewrite returns the source data, in UTF-8, changed to say what want does. All else stays as it
// is written: comments, layout and references.
func Rewrite(name string, data []byte, want *Node) ([]byte, error) {
	doc, err := parseDocument(name, data)
	if err != nil {
		return nil, err
	}
	margin := "\n"
	if bytes.Contains(doc.source.text, []byte("\r\n")) {
		margin = "\r\n"
	}
	doc.sync(&doc.value, want, margin)
	for value := range doc.value.All() {
		if value.EndOffset > 0 && doc.bare[value.StartOffset] {
			value.Value = hujson.Literal(doc.source.text[value.StartOffset:value.EndOffset])
		}
	}
	return bytes.TrimPrefix(doc.value.Pack(), []byte("\n")), nil
}

// spelling returns value in the form that equal values share.
func (d *document) spelling(value *hujson.Value) string {
	n, _ := d.node(value, func(string, Pos) {}) // one that cannot be read differs from all
	return n.String()
}

func (d *document) sync(value *hujson.Value, want *Node, margin string) {
	object, isObject := value.Value.(*hujson.Object)
	array, isArray := value.Value.(*hujson.Array)
	switch {
	case d.spelling(value) == want.String():
	case isObject && want.Is(Object):
		d.syncObject(object, want, margin)
	case isArray && want.Is(Array):
		d.syncArray(array, want)
	default:
		// Packing does not look into a literal, so any JSON can stand in one.
		value.Value, value.EndOffset = hujson.Literal(want.write(nil, margin)), 0
	}
}

func (d *document) syncObject(object *hujson.Object, want *Node, margin string) {
	inner := margin + indentUnit
	var members []hujson.ObjectMember
	var loose hujson.Extra // comments that stood by members which are gone
	had := map[string]bool{}
	for _, member := range object.Members {
		before := member.Name.BeforeExtra
		if at := bytes.LastIndexByte(before, '\n'); at >= 0 && len(bytes.TrimSpace(before[at:])) == 0 {
			inner = margin[:bytes.IndexByte([]byte(margin), '\n')] + string(before[at:])
		}
		key := member.Name.Value.(hujson.Literal).String()
		if want.Get(key) == nil {
			if kept := comments(before); len(kept) > 0 {
				loose = join(loose, kept, inner)
			}
			continue
		}
		had[key] = true
		member.Name.BeforeExtra, loose = join(loose, before, inner), nil
		d.sync(&member.Value, want.Get(key), inner)
		members = append(members, member)
	}
	object.AfterExtra = join(loose, object.AfterExtra, margin)
	for key, value := range want.Members() {
		if had[key] {
			continue
		}
		// A comment at the end of the object belongs to the member before the new one.
		members = append(members, hujson.ObjectMember{
			Name:  hujson.Value{BeforeExtra: append(comments(object.AfterExtra), inner...), Value: quote(key)},
			Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal(value.write(nil, inner))},
		})
		object.AfterExtra = hujson.Extra(margin)
	}
	object.Members = members
}

// syncArray keeps the items that stay, with the comments before them.
func (d *document) syncArray(array *hujson.Array, want *Node) {
	old := map[string]hujson.Value{}
	for _, element := range array.Elements {
		old[d.spelling(&element)] = element
	}
	array.Elements = nil
	for i, item := range want.Items {
		element, stays := old[item.String()]
		if !stays {
			if element.Value = hujson.Literal(item.String()); i > 0 {
				element.BeforeExtra = hujson.Extra(" ")
			}
		}
		array.Elements = append(array.Elements, element)
	}
}

// comments returns a copy of extra without the space at its end.
func comments(extra hujson.Extra) hujson.Extra {
	return bytes.Clone(bytes.TrimRight(extra, " \t\r\n"))
}

// join puts loose comments before extra, with the line break that a // comment needs.
func join(loose, extra hujson.Extra, margin string) hujson.Extra {
	if len(loose) > 0 && !bytes.HasPrefix(bytes.TrimLeft(extra, " \t\r"), []byte("\n")) {
		loose = append(loose, margin...)
	}
	return append(loose, extra...)
}
