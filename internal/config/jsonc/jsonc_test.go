package jsonc

import (
	"testing"
)

func parse(text string) (*Node, error) { return Parse("f", []byte(text), func(string, Pos) {}) }

func TestRewriteChangesOnlyWhatDiffers(t *testing.T) {
	for _, c := range []struct{ before, want, after string }{
		{"", `{"a": {"b": 1}}`, "{\n  \"a\": {\n    \"b\": 1\n  }\n}\n"},
		{"// note", `{"a": 1}`, "// note\n{\n  \"a\": 1\n}\n"},
		{"{\n    \"a\": 1 // one\n}", `{"a": 1, "b": 2}`, "{\n    \"a\": 1, // one\n    \"b\": 2\n}\n"},
		{"{\n  \"a\": 1, // one\n  \"b\": 2\n}", `{"a": 1}`, "{\n  \"a\": 1 // one\n}\n"},
		{"{\"a\": 1, // one\n\"b\": 2}", `{"a": 1}`, "{\"a\": 1 // one\n}\n"},
		{`{"a": [/* x */ {env:X}, 2]}`, `{"a": [{env:X}, 3]}`, "{\"a\": [/* x */ {env:X}, 3]}\n"},
		{`{"a": {env:X}}`, `{"a": 1}`, "{\"a\": 1}\n"},
	} {
		want, _ := parse(c.want)
		if after, err := Rewrite("f", []byte(c.before), want); string(after) != c.after {
			t.Errorf("%q became %q (%v), want %q", c.before, after, err, c.after)
		}
	}
}

func TestABareReferenceKeepsItsBackslashes(t *testing.T) {
	for _, reference := range []string{`{file:C:\temp\new}`, `{file:C:\Users\key}`, `{file:\\host\share\}`} {
		got, err := parse(`{"a": ` + reference + `, "b": "\t"}`)
		if err != nil || got.Get("a").Text != reference || got.Get("b").Text != "\t" {
			t.Errorf("%s reads as %v, %v", reference, got, err)
		}
	}
}

// Any text that parses can be rewritten to any other, and then reads as that one.
func FuzzRewrite(f *testing.F) {
	f.Add("{\"a\": 1, // c\n \"b\": [1, /* d */ {env:X},], \"a\": {\"c\": \"\\u00e9\"},\r\n}", `{"b": [{env:X}], "z": {"y": null}}`)
	f.Add("\ufeff// only", `{"a": {file:p}}`)
	f.Add("{}", `{"b": [{env:X\\}]}`)
	f.Fuzz(func(t *testing.T, before, wanted string) {
		want, err := parse(wanted)
		if _, beforeErr := parse(before); err != nil || beforeErr != nil || want == nil {
			return
		}
		after, err := Rewrite("f", []byte(before), want)
		if err != nil {
			t.Fatal(err)
		}
		got, err := parse(string(after))
		if err != nil || !same(got, want) {
			t.Fatalf("%q reads as %v (%v), want %v", after, got, err, want)
		}
	})
}

// same compares without regard to the order of keys, since those that stay keep their place.
func same(a, b *Node) bool {
	if !a.Is(Object) || !b.Is(Object) {
		return a != nil && b != nil && a.String() == b.String()
	}
	for key, value := range a.Members() {
		if !same(value, b.Get(key)) {
			return false
		}
	}
	return len(a.keys) == len(b.keys)
}
