package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/clip"
)

const (
	maxFrames = 20
	maxDepth  = 1000
	maxText   = 2000
	// The tree of a larger page takes many seconds, and can outgrow a message.
	maxElements = 20_000
)

// node is one of the accessibility tree.
type node struct {
	NodeID            string
	Ignored           bool
	Role, Name, Value property
	Properties        []struct {
		Name  string
		Value property
	}
	ChildIDs         []string
	BackendDOMNodeID int
}

type property struct{ Value any }

func (p property) String() string {
	if p.Value == nil {
		return ""
	}
	return clip.OneLine(fmt.Sprint(p.Value), maxText)
}

// outline writes a tree as indented lines.
type outline struct {
	text   strings.Builder
	inText bool // the last line is running text, which the next piece continues
	// ref returns the number by which the model names an element.
	ref func(node int) int
	// frame returns the tree inside a frame's element, if it can be had.
	frame func(node int) []node
}

// Snapshot returns the page as a screen reader has it, with a reference for each element that can
// be acted on, and whether that differs from the last snapshot.
func (p *Page) Snapshot(ctx context.Context) (text string, changed bool, err error) {
	text, err = p.outline(ctx)
	if _, overtaken := errors.AsType[*refusal](err); overtaken {
		text, err = "(The page is changing; take another snapshot.)", nil
	}
	text = p.in.shown(text)
	p.in.mu.Lock()
	defer p.in.mu.Unlock()
	changed, p.tab.snapshot = text != p.tab.snapshot || text == "", text
	return text, changed, err
}

func (p *Page) outline(ctx context.Context) (string, error) {
	var plain string
	err := p.read(ctx, fmt.Sprintf(`document.querySelectorAll("*").length > %d ? " " + document.body?.innerText.slice(0, 1 << 20) : ""`, maxElements), &plain)
	if err != nil || plain != "" {
		return "(The page is too large to outline, so this is its text. Click by text or position.)\n" + strings.TrimSpace(plain), err
	}
	var tree struct{ Nodes []node }
	if err := p.call(ctx, "Accessibility.getFullAXTree", nil, &tree); err != nil {
		return "", err
	}
	frames := 0
	o := outline{ref: p.ref, frame: func(element int) []node {
		var owner struct{ Node struct{ FrameID string } }
		var inner struct{ Nodes []node }
		if frames++; frames <= maxFrames && p.call(ctx, "DOM.describeNode", object{"backendNodeId": element}, &owner) == nil && owner.Node.FrameID != "" {
			_ = p.call(ctx, "Accessibility.getFullAXTree", object{"frameId": owner.Node.FrameID}, &inner) // the outline says that it is missing
		}
		return inner.Nodes
	}}
	o.tree(tree.Nodes, 0)
	return strings.TrimSpace(o.text.String()), context.Cause(ctx)
}

// ref keeps an element's number for as long as its document lasts, and never gives it to another.
func (p *Page) ref(node int) int {
	p.in.mu.Lock()
	defer p.in.mu.Unlock()
	if p.tab.refs[node] == 0 {
		p.in.lastRef++
		p.tab.refs[node] = p.in.lastRef
	}
	return p.tab.refs[node]
}

func (o *outline) tree(nodes []node, indent int) {
	unvisited := make(map[string]*node, len(nodes))
	for i := range nodes {
		unvisited[nodes[i].NodeID] = &nodes[i]
	}
	var walk func(id, said string, indent, depth int)
	walk = func(id, said string, indent, depth int) {
		n := unvisited[id]
		if delete(unvisited, id); n == nil {
			return
		}
		if depth > maxDepth {
			o.line(indent, "(What is nested deeper shows only in a screenshot.)")
			return
		}
		role, name := n.Role.String(), n.Name.String()
		if !slices.Contains([]string{"StaticText", "strong", "emphasis", "code"}, role) {
			o.inText = false
			defer func() { o.inText = false }()
		}
		switch line := o.describe(n, role, name); {
		case role == "InlineTextBox" || role == "ListMarker" || role == "LineBreak":
			return
		case role == "StaticText" && !n.Ignored:
			if !strings.Contains(said, name) {
				o.words(indent, name)
			}
			return
		case line != "":
			o.line(indent, line)
			said, indent = name+" "+n.Value.String(), indent+1
			if role == "Date" || role == "DateTime" || role == "InputTime" {
				return // its parts are the browser's own, and its value has them all
			}
		}
		if strings.HasPrefix(role, "Iframe") && !n.Ignored {
			if inner := o.frame(n.BackendDOMNodeID); len(inner) > 0 {
				o.tree(inner, indent)
			} else {
				o.line(indent, "(Its content shows only in a screenshot.)")
			}
		}
		for _, child := range n.ChildIDs {
			walk(child, said, indent, depth+1)
		}
	}
	if len(nodes) > 0 {
		walk(nodes[0].NodeID, "", indent, 0)
	}
}

func (o *outline) line(indent int, text string) {
	o.text.WriteString("\n" + strings.Repeat("  ", min(indent, 20)) + text)
	o.inText = false
}

func (o *outline) words(indent int, text string) {
	if o.inText {
		o.text.WriteString(" " + text)
	} else {
		o.line(indent, text)
	}
	o.inText = true
}

// describe returns the line for a node, or "" if only its children matter.
func (o *outline) describe(n *node, role, name string) string {
	if n.Ignored || role == "RootWebArea" || role == "StaticText" {
		return ""
	}
	var details []string
	usable := slices.Contains([]string{"button", "link", "option", "tab", "menuitem", "treeitem", "checkbox", "radio", "switch"}, role)
	for _, each := range n.Properties {
		switch state := each.Value.String(); each.Name {
		case "focusable":
			usable = usable || state == "true"
		case "checked", "pressed", "selected", "expanded", "disabled", "required", "readonly", "invalid", "focused":
			if state == "true" {
				details = append(details, each.Name)
			} else if state != "false" {
				details = append(details, each.Name+"="+state)
			}
		case "level":
			if role == "heading" {
				details = append(details, "level="+state)
			}
		case "url":
			if role == "link" {
				details = append(details, clip.Line(state, 0, 200))
			}
		}
	}
	wrapper := slices.Contains([]string{"generic", "none", "paragraph", "LabelText", "MenuListPopup", "strong", "emphasis", "code", "rowgroup"}, role)
	if wrapper && name == "" && !usable || strings.HasPrefix(role, "LayoutTable") {
		return ""
	}
	line := role
	if name != "" {
		line += fmt.Sprintf(" %q", name)
	}
	if usable && n.BackendDOMNodeID != 0 {
		line += fmt.Sprintf(" [e%d]", o.ref(n.BackendDOMNodeID))
	}
	if value := n.Value.String(); value != "" {
		line += fmt.Sprintf(" value=%q", value)
	}
	return strings.Join(append([]string{line}, details...), " ")
}
