package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kilogo/internal/clip"
)

// These stop aliases that multiply.
const maxYAMLValues, maxYAMLText = 200_000, 16 << 20

// ParseYAML reads the source called name. It returns nil for one with only space and comments.
func ParseYAML(name string, data []byte) (*Node, error) {
	text, err := unixText(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return parseYAML(newSource(name, text), text)
}

// ParseMarkdown returns the front matter of the source called name, which is an empty Object if it
// has none, and the rest as a String.
func ParseMarkdown(name string, data []byte) (head, body *Node, err error) {
	text, err := unixText(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	source := newSource(name, text)
	start := Pos{Source: source}
	matter, end := frontMatter(text)
	if end < 0 {
		return nil, nil, start.Errorf("the front matter has no end; close it with a line of ---")
	}
	if head, err = parseYAML(source, matter); err != nil {
		return nil, nil, err
	}
	if !head.Given() {
		head = &Node{Kind: Object, Pos: start}
	} else if !head.Is(Object) {
		return nil, nil, head.Pos.Errorf("the front matter must have lines of the form key: value")
	}
	return head, &Node{Kind: String, Text: string(bytes.TrimSpace(text[end:])), Pos: Pos{source, end}}, nil
}

func unixText(data []byte) ([]byte, error) {
	text, err := Text(data)
	return []byte(clip.UnixLines(string(text))), err
}

// frontMatter returns the YAML between the fences, with its lines in place, and the offset of the
// body, which is negative if the second fence is missing.
func frontMatter(text []byte) (matter []byte, end int) {
	lines := [][]byte{}
	opened := false
	for line := range bytes.Lines(text) {
		end += len(line)
		switch bare := string(bytes.TrimRight(line, " \t\n")); {
		case opened && bare == "---":
			return bytes.Join(quoteProse(lines), nil), end
		case opened:
			lines = append(lines, line)
		case bare == "" || bare == "---":
			lines, opened = append(lines, []byte("\n")), bare != ""
		default:
			return nil, 0
		}
	}
	if opened {
		return nil, -1
	}
	return nil, 0
}

// quoteProse quotes the one-line values that people write as plain text, with colons, brackets or
// a hash sign, which YAML would refuse or cut short.
func quoteProse(lines [][]byte) [][]byte {
	for i, line := range lines {
		key, value, _ := strings.Cut(string(line), ":")
		value = strings.TrimSpace(value)
		continued := i+1 < len(lines) && bytes.HasPrefix(lines[i+1], []byte(" "))
		prose := key == "description" || key == "argument-hint" || key == "color" && !strings.Contains(value, " ")
		if prose && value != "" && !continued && !strings.ContainsAny(value[:1], `"'|>`) {
			lines[i] = []byte(key + ": '" + strings.ReplaceAll(value, "'", "''") + "'\n")
		}
	}
	return lines
}

func parseYAML(source *Source, text []byte) (*Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("%s: not valid YAML: %s%s", source.Name, strings.TrimPrefix(err.Error(), "yaml: "), unseenFault(text))
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	return (&yamlReader{source: source}).value(document.Content[0], 0)
}

// unseenFault names white space that looks right in an editor, and that YAML does not take as such.
func unseenFault(text []byte) string {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		switch rest := bytes.TrimLeft(line, " "); {
		case bytes.HasPrefix(rest, []byte("\t")):
			return fmt.Sprintf("; line %d is indented with a tab, where YAML takes only spaces", number)
		case bytes.HasPrefix(rest, []byte("\u00a0")) || bytes.Contains(rest, []byte(":\u00a0")):
			return fmt.Sprintf("; line %d has a no-break space, where YAML takes only a plain one", number)
		}
	}
	return ""
}

type yamlReader struct {
	source *Source
	values int
	text   int // in bytes
}

func (r *yamlReader) pos(n *yaml.Node) Pos {
	starts := r.source.lines()
	return Pos{r.source, starts[min(max(n.Line, 1), len(starts))-1] + max(n.Column-1, 0)}
}

func (r *yamlReader) value(n *yaml.Node, depth int) (*Node, error) {
	if r.values++; r.values > maxYAMLValues || depth > maxDepth {
		return nil, r.pos(n).Errorf("there are more than %d values, or %d levels of them; use fewer aliases and less nesting", maxYAMLValues, maxDepth)
	}
	if r.text += len(n.Value); r.text > maxYAMLText {
		return nil, r.pos(n).Errorf("aliases repeat more than %d MiB of text; use fewer", maxYAMLText>>20)
	}
	switch n.Kind {
	case yaml.AliasNode:
		return r.value(n.Alias, depth+1)
	case yaml.MappingNode:
		return r.mapping(n, depth)
	case yaml.SequenceNode:
		list := &Node{Kind: Array, Pos: r.pos(n)}
		for _, each := range n.Content {
			item, err := r.value(each, depth+1)
			if err != nil {
				return nil, err
			}
			list.Items = append(list.Items, item)
		}
		return list, nil
	}
	scalar := &Node{Kind: String, Text: n.Value, Pos: r.pos(n)}
	var number float64
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		scalar.Kind, scalar.Text = Null, ""
	case tag == "!!bool":
		scalar.Kind, scalar.Text = Bool, strconv.FormatBool(strings.EqualFold(n.Value, "true"))
	case (tag == "!!int" || tag == "!!float") && n.Decode(&number) == nil && !math.IsInf(number, 0) && !math.IsNaN(number):
		scalar.Kind, scalar.Text = Number, strconv.FormatFloat(number, 'f', -1, 64)
	}
	return scalar, nil
}

var errRepeatedKey = errors.New("this key is given twice; remove one")

func (r *yamlReader) mapping(n *yaml.Node, depth int) (*Node, error) {
	object := &Node{Kind: Object, Pos: r.pos(n)}
	written := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		r.text += len(key.Value)
		value, err := r.value(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.ShortTag() == "!!merge" {
			for _, inherited := range append([]*Node{value}, value.Items...) {
				for name, member := range inherited.Members() {
					if object.Get(name) == nil {
						object.Set(name, member)
					}
				}
			}
			continue
		}
		if value.Pos = r.pos(key); written[key.Value] {
			return nil, value.Pos.Errorf("%w", errRepeatedKey)
		}
		written[key.Value] = true
		object.Set(key.Value, value)
	}
	return object, nil
}
