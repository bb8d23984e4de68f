package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxDepth = 64

// Text returns data as UTF-8, going by its byte order mark if it has one.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text, err
}

// Parse reads the source called name. It returns nil for one with only space and comments. A key
// that an object has twice is merged, and reported to repeated. No error quotes the source, which
// may hold secrets.
func Parse(name string, data []byte, repeated func(key string, at Pos)) (*Node, error) {
	doc, err := parseDocument(name, data)
	if err != nil || doc.blank {
		return nil, err
	}
	return doc.node(&doc.value, repeated)
}

// document is a source's exact syntax.
type document struct {
	source *Source
	value  hujson.Value
	blank  bool
	bare   map[int]bool // offsets of the references that have no quotes
}

func parseDocument(name string, data []byte) (*document, error) {
	text, err := Text(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	doc := &document{source: newSource(name, text), blank: true, bare: map[int]bool{}}
	// The parser wants a line break after a closing comment.
	prepared := bytes.Clone(text)
	if !bytes.HasSuffix(prepared, []byte("\n")) {
		prepared = append(prepared, '\n')
	}
	if err := doc.prepare(prepared); err != nil {
		return nil, err
	}
	if doc.blank {
		prepared = append(prepared, "{}\n"...)
	}
	if doc.value, err = hujson.Parse(prepared); err != nil {
		return nil, doc.syntaxError(prepared, err)
	}
	return doc, nil
}

// prepare bounds the depth before the parser recurses, and puts quotes in place of the braces of
// bare references. No byte moves, so offsets stay true.
func (d *document) prepare(text []byte) error {
	for i, c := range text {
		if c == '\r' && text[i+1] != '\n' {
			text[i], d.source.text[i] = '\n', '\n'
		}
	}
	for i, depth := 0, 0; i < len(text); i++ {
		rest := text[i:]
		switch c := text[i]; {
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			continue
		case bytes.HasPrefix(rest, []byte("//")):
			i += bytes.IndexByte(rest, '\n')
			continue
		case bytes.HasPrefix(rest, []byte("/*")):
			end := bytes.Index(rest[2:], []byte("*/"))
			if end < 0 {
				return d.at(i).Errorf("this comment is never closed with */")
			}
			i += end + len("/**/") - 1
			continue
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case bytes.HasPrefix(rest, []byte("{env:")) || bytes.HasPrefix(rest, []byte("{file:")):
			end := bytes.IndexAny(rest, "}\"\n")
			if rest[end] != '}' {
				return d.at(i).Errorf("this reference is never closed with }")
			}
			d.bare[i], rest[0], rest[end] = true, '"', '"'
			// Outside quotes a backslash escapes nothing. The reference is read from the source.
			copy(rest, bytes.ReplaceAll(rest[:end], []byte(`\`), []byte("/")))
			i += end
		case c == '{' || c == '[':
			if depth++; depth > maxDepth {
				return d.at(i).Errorf("values nest more than %d deep; look for a missing } or ]", maxDepth)
			}
		case c == '}' || c == ']':
			depth--
		}
		d.blank = false
	}
	return nil
}

func (d *document) at(offset int) Pos { return Pos{d.source, offset} }

// syntaxError says in its own words what the parser found, because the parser quotes the text.
func (d *document) syntaxError(text []byte, err error) error {
	var line, column, offset int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column) // else the start is named
	for ; line > 1; line-- {
		offset += bytes.IndexByte(text[offset:], '\n') + 1
	}
	offset += max(column-1, 0)

	problem := `expected a value, or a key in double quotes`
	switch message := err.Error(); {
	case bytes.IndexByte(text, 0) >= 0:
		problem = "this is not text in UTF-8; save it as UTF-8"
	case errors.Is(err, io.ErrUnexpectedEOF):
		problem = "the text ends too soon; look for a missing }, ] or quote"
	case strings.Contains(message, `invalid literal: "`):
		problem = `this text has a line break, a tab or a lone backslash; close its quotes, or write \n, \t or \\`
	case strings.HasSuffix(message, "after object name"):
		problem = "expected a colon after the key"
	case strings.HasSuffix(message, "or '}')"):
		problem = "expected a comma or }"
	case strings.HasSuffix(message, "or ']')"):
		problem = "expected a comma or ]"
	case strings.HasSuffix(message, "after top-level value"):
		problem = "there is more text after the last }"
	case strings.HasSuffix(message, " comment"):
		problem = "this comment holds a character that is not allowed; save the file as UTF-8"
	}
	return d.at(offset).Errorf("not valid JSON: %s", problem)
}

func (d *document) node(value *hujson.Value, repeated func(string, Pos)) (*Node, error) {
	n := &Node{Pos: d.at(value.StartOffset)}
	switch v := value.Value.(type) {
	case *hujson.Array:
		n.Kind = Array
		for i := range v.Elements {
			item, err := d.node(&v.Elements[i], repeated)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	case *hujson.Object:
		n.Kind = Object
		for i := range v.Members {
			key, err := d.node(&v.Members[i].Name, repeated)
			if err != nil {
				return nil, err
			}
			member, err := d.node(&v.Members[i].Value, repeated)
			if err != nil {
				return nil, err
			}
			member.Pos = key.Pos
			if earlier := n.Get(key.Text); earlier != nil {
				repeated(key.Text, key.Pos)
				member = Merge(earlier, member)
			}
			n.Set(key.Text, member)
		}
	case hujson.Literal:
		if err := n.readLiteral(v); err != nil {
			return nil, err
		}
		if n.Bare = d.bare[value.StartOffset]; n.Bare {
			n.Text = string(d.source.text[value.StartOffset:value.EndOffset])
		}
	}
	return n, nil
}

func (n *Node) readLiteral(literal hujson.Literal) error {
	switch literal.Kind() {
	case 't', 'f':
		n.Kind, n.Text = Bool, string(literal)
	case '0':
		n.Kind, n.Text = Number, string(literal)
		if _, err := strconv.ParseFloat(n.Text, 64); err != nil {
			return n.Pos.Errorf("this number is too large")
		}
	case '"':
		// A path or pattern with a mangled letter would silently match nothing.
		if bytes.ContainsRune(literal, utf8.RuneError) {
			return n.Pos.Errorf("this text is not in UTF-8; save the file as UTF-8")
		}
		n.Kind, n.Text = String, string(literal[1:len(literal)-1])
		if strings.Contains(n.Text, `\`) {
			n.Text = literal.String()
		}
	}
	return nil
}
