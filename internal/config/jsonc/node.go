// Package jsonc holds JSON with comments as a tree that remembers the order of its keys and where
// each value was written.
package jsonc

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"
)

// Kind is the type of a Node.
type Kind int

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "text in quotes", "a list in [ ]", "an object in { }"}[k]
}

// Source is where values come from: a file, a variable or a flag.
type Source struct {
	Name  string
	text  []byte
	lines func() []int // the offset of each line
}

func newSource(name string, text []byte) *Source {
	return &Source{Name: name, text: text, lines: sync.OnceValue(func() []int {
		starts := []int{0}
		for i, c := range text {
			if c == '\n' {
				starts = append(starts, i+1)
			}
		}
		return starts
	})}
}

// Pos is a place in a Source.
type Pos struct {
	Source *Source
	offset int
}

// String returns name:line:column, or the name alone for a source without text.
func (p Pos) String() string {
	if p.Source.lines == nil {
		return p.Source.Name
	}
	offset, starts := min(p.offset, len(p.Source.text)), p.Source.lines()
	line, _ := slices.BinarySearch(starts, offset+1)
	before := p.Source.text[starts[line-1]:offset]
	// Counting the characters of one huge line, for each value on it, would take quadratic time.
	column := len(before)
	if column < 1024 {
		column = utf8.RuneCount(before)
	}
	return fmt.Sprintf("%s:%d:%d", p.Source.Name, line, column+1)
}

// Errorf returns an error that begins with the place.
func (p Pos) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// Node is a value. Its reading methods take a nil Node for an absent one.
type Node struct {
	Kind  Kind
	Text  string  // a String's content; the spelling of a Bool or Number
	Items []*Node // of an Array
	Pos   Pos     // of its key, if it has one
	// Bare marks a String that was a reference such as {env:PORT} with no quotes around it.
	Bare bool
	// Written is what stood in the source, if Text has been made from it.
	Written string

	keys   []string
	fields map[string]*Node
}

// Is reports whether n is present and of the kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Given reports whether n is present and not null.
func (n *Node) Given() bool { return n != nil && n.Kind != Null }

// Get returns the value at a path of keys, or nil.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		if n == nil {
			break
		}
		n = n.fields[key]
	}
	return n
}

// Str returns the Text of n, or "" if it is absent.
func (n *Node) Str() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// List returns the Items of n, or nil if it is absent.
func (n *Node) List() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Float returns the value of a Number, and 0 for anything else.
func (n *Node) Float() float64 {
	if !n.Is(Number) {
		return 0
	}
	value, _ := strconv.ParseFloat(n.Text, 64) // Parse has checked it
	return value
}

// Members yields an Object's keys and values in order.
func (n *Node) Members() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		if n == nil {
			return
		}
		for _, key := range n.keys {
			if !yield(key, n.fields[key]) {
				return
			}
		}
	}
}

// Len returns the number of an Object's members, or of an Array's items.
func (n *Node) Len() int { return len(n.keys) + len(n.Items) }

// Empty reports whether n is an Object or Array with nothing in it.
func (n *Node) Empty() bool {
	return (n.Is(Object) || n.Is(Array)) && n.Len() == 0
}

// Set gives an Object's key a value. A key that exists keeps its place.
func (n *Node) Set(key string, value *Node) {
	if n.fields == nil {
		n.fields = map[string]*Node{}
	}
	if n.fields[key] == nil {
		n.keys = append(n.keys, key)
	}
	n.fields[key] = value
}

// Take removes a key and returns its value, or nil.
func (n *Node) Take(key string) *Node {
	value := n.Get(key)
	if value != nil {
		delete(n.fields, key)
		n.keys = slices.DeleteFunc(n.keys, func(k string) bool { return k == key })
	}
	return value
}

// Map returns a copy of n in which each member or item is what f returns for it; nil drops it.
// An item's key is empty.
func (n *Node) Map(f func(key string, value *Node) *Node) *Node {
	mapped := *n
	mapped.Items, mapped.keys, mapped.fields = nil, nil, nil
	for _, item := range n.Items {
		if item = f("", item); item != nil {
			mapped.Items = append(mapped.Items, item)
		}
	}
	for key, value := range n.Members() {
		if value = f(key, value); value != nil {
			mapped.Set(key, value)
		}
	}
	return &mapped
}

// Clone returns a deep copy.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	return n.Map(func(_ string, value *Node) *Node { return value.Clone() })
}

// Wrap returns an Object that holds n at a path of keys.
func (n *Node) Wrap(path ...string) *Node {
	for _, key := range slices.Backward(path) {
		outer := &Node{Kind: Object, Pos: n.Pos}
		outer.Set(key, n)
		n = outer
	}
	return n
}

// Merge lays a copy of over on base and returns the result, for which it may change base. Objects
// merge key by key; any other value, null included, replaces.
func Merge(base, over *Node) *Node {
	if over == nil {
		return base
	}
	if !base.Is(Object) || !over.Is(Object) {
		return over.Clone()
	}
	for key, value := range over.Members() {
		base.Set(key, Merge(base.Get(key), value))
	}
	return base
}

// Any returns n as encoding/json would decode it, less the keys that are null.
func (n *Node) Any() any {
	switch n.Kind {
	case Bool:
		return n.Text == "true"
	case Number:
		return n.Float()
	case String:
		return n.Text
	case Array:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Any()
		}
		return items
	case Object:
		fields := map[string]any{}
		for key, value := range n.Members() {
			if value.Given() {
				fields[key] = value.Any()
			}
		}
		return fields
	default:
		return nil
	}
}
