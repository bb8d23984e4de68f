//go:build cgo

package grammar

import (
	"errors"
	"fmt"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

// Available says whether this build has tree-sitter.
const Available = true

const (
	// piece is how much source the parser gets at a time. The binding copies each piece.
	piece = 4 << 10
	// maxNesting is deeper than any definition lies in a syntax tree.
	maxNesting = 48
	maxName    = 200
)

// Definitions returns those of source in the order of their starts. Syntax errors cost only the
// definitions that they are in.
func Definitions(name string, source []byte) ([]Definition, error) {
	grammar, kinds := language(name)
	if grammar == nil {
		return nil, fmt.Errorf("there is no grammar for %s", name)
	}
	parser := sitter.NewParser()
	defer parser.Close()
	if err := parser.SetLanguage(sitter.NewLanguage(grammar)); err != nil {
		return nil, err
	}
	tree := parser.ParseWithOptions(func(at int, _ sitter.Point) []byte {
		return source[min(at, len(source)):min(at+piece, len(source))]
	}, nil, nil)
	if tree == nil {
		return nil, errors.New("the parser gave up")
	}
	defer tree.Close()
	f := finder{source: source, kinds: kinds, cursor: tree.Walk()}
	defer f.cursor.Close()
	f.children(scope{})
	return f.found, nil
}

type finder struct {
	source []byte
	kinds  kinds
	cursor *sitter.TreeCursor
	found  []Definition
}

// scope is what a node lies in.
type scope struct {
	nesting, depth int
	kind           Kind // of the nearest definition
	start          int  // the first line of the wrapper, such as an export, if there is one
}

// children visits the children of the cursor's node, and puts the cursor back.
func (f *finder) children(in scope) {
	if in.nesting++; in.nesting > maxNesting || !f.cursor.GotoFirstChild() {
		return
	}
	var leadStart, leadEnd, previousEnd int
	for more := true; more; more = f.cursor.GotoNextSibling() {
		node := f.cursor.Node()
		if !node.IsNamed() {
			continue
		}
		nodeType := node.Kind()
		first, last := lines(node)
		if leadEnd == 0 || first > leadEnd+1 {
			leadStart = first
		}
		if leads(nodeType) {
			if leadEnd = last; first == previousEnd { // a remark at the end of a line is about that line
				leadEnd = 0
			}
			continue
		}
		inner := in
		if inner.start == 0 {
			inner.start = leadStart
		}
		f.visit(node, nodeType, inner)
		leadEnd, previousEnd = 0, last
	}
	f.cursor.GotoParent()
}

func (f *finder) visit(node *sitter.Node, nodeType string, in scope) {
	kind, name := f.defines(node, nodeType, in)
	if name != nil {
		if kind == Function && in.kind != 0 && in.kind != Module {
			kind = Method
		}
		line, _ := lines(name)
		_, end := lines(node)
		text := f.source[name.StartByte():min(name.EndByte(), name.StartByte()+maxName)]
		f.found = append(f.found, Definition{
			Name: strings.Join(strings.Fields(string(text)), " "), Kind: kind, Start: in.start, Line: line, End: end, Depth: in.depth,
		})
		if kind.Callable() {
			return
		}
		in.depth, in.kind = in.depth+1, kind
	}
	if !wraps(nodeType) {
		in.start = 0
	}
	f.children(in)
}

// defines returns the node of the name that a node defines, or nil.
func (f *finder) defines(node *sitter.Node, nodeType string, in scope) (Kind, *sitter.Node) {
	kind := f.kinds[nodeType]
	switch {
	case kind == 0:
		return 0, nil
	case nodeType == "declaration" || nodeType == "field_declaration":
		if name, isFunction := declared(node); isFunction {
			return kind, name
		}
		return 0, nil
	case strings.HasSuffix(nodeType, "_specifier") && node.ChildByFieldName("body") == nil: // only a use of the type
		return 0, nil
	case kind == Variable && nodeType != "static_item":
		return bound(node, nodeType, in)
	case nodeType == "impl_item":
		return kind, node.ChildByFieldName("type")
	}
	if name := node.ChildByFieldName("name"); name != nil {
		return kind, name
	}
	name, _ := declared(node)
	return kind, name
}

// bound reads a binding in JavaScript, which defines what it gives a name to.
func bound(node *sitter.Node, nodeType string, in scope) (Kind, *sitter.Node) {
	const topLevel = 3 // program, export, declaration
	name, value := field(node, "name", "key", "left"), field(node, "value", "right")
	if nodeType == "export_statement" && value != nil { // export default VALUE
		name = value.PrevSibling()
	}
	if name == nil || value == nil || strings.HasSuffix(name.Kind(), "_pattern") {
		return 0, nil
	}
	switch value.Kind() {
	case "arrow_function", "function_expression", "generator_function":
		return Function, name
	case "class":
		return Class, name
	}
	if nodeType == "variable_declarator" && in.nesting <= topLevel {
		return Variable, name
	}
	return 0, nil
}

// declared returns the name in a declaration of C or C++, and whether it is that of a function.
func declared(node *sitter.Node) (name *sitter.Node, isFunction bool) {
	name = node.ChildByFieldName("declarator")
	for name != nil && strings.HasSuffix(name.Kind(), "_declarator") {
		// What follows a function's declarator, such as a star, makes it a variable.
		isFunction = name.Kind() == "function_declarator"
		inner := name.ChildByFieldName("declarator")
		if inner == nil {
			inner = name.NamedChild(0)
		}
		name = inner
	}
	return name, isFunction
}

func field(node *sitter.Node, names ...string) *sitter.Node {
	for _, name := range names {
		if child := node.ChildByFieldName(name); child != nil {
			return child
		}
	}
	return nil
}

// lines returns a node's first and last line. A final line break starts no line.
func lines(node *sitter.Node) (first, last int) {
	start, end := node.StartPosition(), node.EndPosition()
	if end.Column == 0 && end.Row > start.Row {
		end.Row--
	}
	return int(start.Row) + 1, int(end.Row) + 1
}

// leads reports whether a node belongs to the definition that follows it.
func leads(nodeType string) bool {
	return strings.HasSuffix(nodeType, "comment") || nodeType == "attribute_item" || nodeType == "decorator"
}

// wraps reports whether a node is part of the definition that it holds.
func wraps(nodeType string) bool {
	switch nodeType {
	case "export_statement", "lexical_declaration", "variable_declaration", "expression_statement", "ambient_declaration",
		"decorated_definition", "template_declaration":
		return true
	}
	return false
}
