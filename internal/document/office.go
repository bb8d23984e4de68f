package document

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"kilogo/internal/clip"
)

const (
	maxExpanded = 256 << 20 // all the XML that is read of one file
	maxToken    = 16 << 20  // one piece of text, or one tag
	maxDepth    = 200
	maxNodes    = 1 << 20 // of one paragraph, table or row, which is held whole
)

// archive is a DOCX or XLSX file: XML parts in a ZIP file.
type archive struct {
	ctx      context.Context
	parts    map[string]*zip.File // by name in lower case
	expanded int
}

func extractOffice(ctx context.Context, name string, data []byte, out *sheet) error {
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if files == nil {
		if !hasExtension(name, ".docx", ".xlsx") {
			return ErrOther
		}
		return fmt.Errorf("it is damaged or cut short (%w); get another copy", err)
	}
	a := &archive{ctx: ctx, parts: map[string]*zip.File{}}
	for _, file := range files.File {
		a.parts[strings.ToLower(strings.ReplaceAll(file.Name, `\`, "/"))] = file
	}
	top, err := a.links("")
	if err != nil {
		return err
	}
	for _, main := range top.of("officeDocument") {
		switch {
		case strings.HasPrefix(main, "word/"):
			return extractWord(a, main, out)
		case strings.HasPrefix(main, "xl/") && path.Ext(main) == ".xml":
			return extractWorkbook(a, main, out)
		}
	}
	return ErrOther
}

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(name)))
}

// refuseCompound explains the container of Office's old formats, which also holds encrypted new ones.
func refuseCompound(name string, data []byte) error {
	switch {
	case bytes.Contains(data, []byte(strings.Join(strings.Split("EncryptedPackage", ""), "\x00"))):
		return errors.New("it is encrypted with a password; ask for a copy that is saved without one")
	case hasExtension(name, ".doc", ".xls", ".docx", ".xlsx"):
		return errors.New("it is in the format of Office 97-2003; convert it, as with `soffice --convert-to docx` or xlsx")
	}
	return ErrOther
}

// link leads from a part to another, or to a URL.
type link struct{ kind, target string }

type links struct {
	all  []link
	byID map[string]string
}

func (l links) of(kind string) (targets []string) {
	for _, each := range l.all {
		if each.kind == kind {
			targets = append(targets, each.target)
		}
	}
	return targets
}

func (a *archive) links(part string) (links, error) {
	dir, name := path.Split(part)
	found, list := links{byID: map[string]string{}}, dir+"_rels/"+name+".rels"
	if a.parts[strings.ToLower(list)] == nil {
		return found, nil
	}
	err := a.each([]string{list}, func(n *node) error {
		target := n.attr("Target")
		if n.attr("TargetMode") != "External" {
			if !strings.HasPrefix(target, "/") {
				target = dir + target
			}
			target = path.Clean("/" + target)[1:]
		}
		found.all, found.byID[n.attr("Id")] = append(found.all, link{path.Base(n.attr("Type")), target}), target
		if len(found.all) > maxNodes {
			return fmt.Errorf("it has over %d links", maxNodes)
		}
		return nil
	}, "Relationship")
	return found, err
}

// node is an element. Names have no namespace, as the formats' two editions differ only in those.
type node struct {
	name     string
	attrs    []xml.Attr
	text     []byte
	children []*node
}

func (n *node) attr(name string) string {
	if n != nil {
		for _, attr := range n.attrs {
			if attr.Name.Local == name {
				return attr.Value
			}
		}
	}
	return ""
}

// number returns an attribute that counts something, or fallback.
func (n *node) number(name string, fallback int) int {
	if value, err := strconv.ParseUint(n.attr(name), 10, 31); err == nil {
		return int(value)
	}
	return fallback
}

// find returns the first element at a path, or nil.
func (n *node) find(names ...string) *node {
	for _, name := range names {
		if n == nil {
			return nil
		}
		at := slices.IndexFunc(n.children, func(child *node) bool { return child.name == name })
		if at < 0 {
			return nil
		}
		n = n.children[at]
	}
	return n
}

// all returns the outermost elements of a name below n.
func (n *node) all(name string) (found []*node) {
	if n == nil {
		return nil
	}
	for _, child := range n.children {
		if child.name == name {
			found = append(found, child)
		} else {
			found = append(found, child.all(name)...)
		}
	}
	return found
}

func (n *node) content() string {
	if n == nil {
		return ""
	}
	return string(n.text)
}

// each passes the outermost elements of the given names to visit, one at a time.
func (a *archive) each(parts []string, visit func(*node) error, names ...string) error {
	for _, part := range parts {
		file := a.parts[strings.ToLower(part)]
		if file == nil {
			return fmt.Errorf("it is damaged: %.100q is missing from it; get another copy", part)
		}
		content, err := file.Open()
		if err == nil {
			err = errors.Join(scan(&meter{archive: a, source: content}, visit, names), content.Close())
		}
		if limit, ok := errors.AsType[*halt](err); ok {
			return limit.error
		} else if err != nil {
			return fmt.Errorf("it is damaged in %.100q (%.200s); get another copy", part, err.Error())
		}
	}
	return nil
}

// halt is a reason to stop other than damage.
type halt struct{ error }

func scan(source *meter, visit func(*node) error, names []string) error {
	decoder := xml.NewDecoder(clip.Decode(source))
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil } // UTF-16 is decoded already
	var open []*node
	for depth, nodes, held := 0, 0, 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		source.sinceToken = 0
		switch token := token.(type) {
		case xml.StartElement:
			if depth++; depth > maxDepth {
				return &halt{fmt.Errorf("its elements are nested over %d deep", maxDepth)}
			}
			if len(open) == 0 && !slices.Contains(names, token.Name.Local) {
				continue
			}
			if nodes += 1 + len(token.Attr); nodes > maxNodes {
				return &halt{fmt.Errorf("one table or paragraph has over %d elements and attributes", maxNodes)}
			}
			n := &node{name: token.Name.Local, attrs: token.Attr}
			if last := len(open) - 1; last >= 0 {
				open[last].children = append(open[last].children, n)
			}
			open = append(open, n)
		case xml.CharData:
			if last := len(open) - 1; last >= 0 {
				if held += len(token); held > MaxText {
					return &halt{errFull}
				}
				open[last].text = append(open[last].text, token...)
			}
		case xml.EndElement:
			if depth--; len(open) == 1 {
				if err := visit(open[0]); err != nil {
					return &halt{err}
				}
				nodes, held = 0, 0
			}
			open = open[:max(len(open)-1, 0)]
		}
	}
}

// meter stops a part that expands too far or takes too long.
type meter struct {
	*archive
	source     io.Reader
	sinceToken int
}

func (m *meter) Read(p []byte) (int, error) {
	switch {
	case m.ctx.Err() != nil:
		return 0, &halt{context.Cause(m.ctx)}
	case m.expanded > maxExpanded:
		return 0, &halt{fmt.Errorf("it expands to over %d MiB", maxExpanded>>20)}
	case m.sinceToken > maxToken:
		return 0, &halt{fmt.Errorf("one of its elements expands to over %d MiB", maxToken>>20)}
	}
	n, err := m.source.Read(p)
	m.expanded, m.sinceToken = m.expanded+n, m.sinceToken+n
	return n, err
}
