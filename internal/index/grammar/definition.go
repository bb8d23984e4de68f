// Package grammar finds the definitions in source code with tree-sitter. It is the only package
// that uses cgo, and knows no language in a build without it. A parser is C code that can crash
// or never end, so package outline calls this one in a process of its own.
package grammar

// Definition is a named part of a file. Lines count from 1.
type Definition struct {
	Name  string
	Kind  Kind
	Start int // its first line, or that of the comment above it
	Line  int // where its name is
	End   int
	Depth int // how many definitions it lies in
}

// Kind says what is defined. Its values are those of the Language Server Protocol's SymbolKind.
type Kind uint8

// The kinds.
const (
	Module    Kind = 2
	Class     Kind = 5
	Method    Kind = 6
	Enum      Kind = 10
	Interface Kind = 11
	Function  Kind = 12
	Variable  Kind = 13
	Constant  Kind = 14
	Struct    Kind = 23
)

// Callable reports whether the definition's body is statements, not further definitions.
func (k Kind) Callable() bool { return k == Function || k == Method }
