package config

import (
	"errors"
	"iter"
	"strconv"
	"strings"

	"kilogo/internal/config/jsonc"
)

// reference is one {env:NAME} or {file:PATH} in a string.
type reference struct {
	kind, target string
	start, end   int
}

func references(text string) iter.Seq[reference] {
	return func(yield func(reference) bool) {
		for from := 0; ; {
			at := strings.IndexByte(text[from:], '{')
			if at < 0 {
				return
			}
			start := from + at
			if from = start + 1; !strings.HasPrefix(text[from:], "env:") && !strings.HasPrefix(text[from:], "file:") {
				continue
			}
			body, _, closed := strings.Cut(text[from:], "}")
			if !closed {
				return
			}
			from += len(body) + 1
			if kind, target, _ := strings.Cut(body, ":"); target != "" && !yield(reference{kind, target, start, from}) {
				return
			}
		}
	}
}

// refusal is why a project that is not trusted may not follow a reference.
type refusal string

func (r refusal) Error() string { return string(r) }

// substituter fills in the references of one source. It works on the parsed tree, so what it pulls
// in is only ever text, and is not searched for references itself.
type substituter struct {
	*loader
	source *source
	err    error // the first
}

// value returns n with its references filled in, or nil if it is to be ignored.
func (s *substituter) value(n *jsonc.Node, at path) *jsonc.Node {
	switch n.Kind {
	case jsonc.Array:
		return n.Map(func(_ string, item *jsonc.Node) *jsonc.Node { return s.value(item, at) })
	case jsonc.Object:
		filled := &jsonc.Node{Kind: jsonc.Object, Pos: n.Pos}
		for written, member := range n.Members() {
			key, ok := s.text(written, member.Pos, at.to(written))
			if !ok {
				continue
			}
			if member = s.value(member, at.to(written)); member != nil {
				filled.Set(key, member)
			}
		}
		return filled
	case jsonc.String:
		text, ok := s.text(n.Text, n.Pos, at)
		if !ok || n.Bare && text == "" {
			return nil
		}
		filled := textNode(text, n.Pos)
		if text != n.Text {
			filled.Written = n.Text
		}
		if n.Bare {
			// Kilo pastes the value into the JSON. A number or boolean is all that we take from that.
			if scalar, err := jsonc.Parse("", []byte(text), func(string, jsonc.Pos) {}); err == nil && (scalar.Is(jsonc.Number) || scalar.Is(jsonc.Bool)) {
				filled.Kind, filled.Text = scalar.Kind, scalar.Text
			}
		}
		return filled
	default:
		return n
	}
}

func (s *substituter) text(written string, pos jsonc.Pos, at path) (text string, ok bool) {
	var filled strings.Builder
	done := 0
	for ref := range references(written) {
		if s.followed++; s.followed > maxItems && s.err == nil {
			s.err = pos.Errorf("there are more than %d references; use fewer", maxItems)
		}
		if s.err != nil {
			return "", false
		}
		value, err := s.follow(ref)
		if s.pulled += len(value); s.pulled > maxPulled {
			err = errPulledTooMuch
		}
		if refused, ok := errors.AsType[refusal](err); ok {
			s.ignore(pos, at, string(refused))
			return "", false
		}
		if err != nil {
			s.err = pos.Errorf("%s: %w", at, err)
			return "", false
		}
		if value == "" && ref.kind == "env" && !holdsSecret(at) {
			// What is left of "{env:CACHE}/" is the whole disk.
			if at[0] == "sandbox" || at[0] == "mcp" && len(at) > 2 && at[2] == "sandbox" || at[len(at)-1] == "sandbox_writable_paths" {
				s.warnings.add(pos, "a value of %s is ignored: the variable %s is not set", at, strconv.Quote(ref.target))
				return "", false
			}
			s.warnings.add(pos, "%s refers to the variable %s, which is not set", at, strconv.Quote(ref.target))
		}
		if s.source.scope != untrusted && (holdsSecret(at) || ref.kind == "env" && secretName(ref.target)) {
			s.addSecret(value)
		}
		filled.WriteString(written[done:ref.start] + value)
		done = ref.end
	}
	if done == 0 {
		return written, true
	}
	return filled.String() + written[done:], true
}

func (s *substituter) follow(ref reference) (string, error) {
	if ref.kind == "env" {
		if s.source.scope == untrusted {
			return "", refusal("it reads an environment variable")
		}
		return s.Getenv(ref.target), nil
	}
	data, err := s.readReferenced(s.source, ref.target)
	if err != nil {
		return "", err
	}
	data, err = jsonc.Text(data)
	return strings.TrimSpace(string(data)), err
}

const maxPulled = 16 << 20

var errPulledTooMuch = errors.New("references pull in more than 16 MiB in all; name smaller files")

// UnsetKeyVariable returns the variable that a provider's apiKey refers to, if that has left it empty.
func (c *Config) UnsetKeyVariable(provider string) string {
	if key := c.tree.Get("provider").Get(provider).Get("options").Get("apiKey"); key != nil && strings.TrimSpace(key.Text) == "" {
		for ref := range references(key.Written) {
			if ref.kind == "env" {
				return ref.target
			}
		}
	}
	return ""
}
