package lsp

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
)

// maxOpen bounds the documents that stay open between jobs. Many servers check only those.
const maxOpen = 32

// document is a file whose text the server has from us, not from the disk.
type document struct {
	text    string
	version int
	used    int
	awaited bool // the server has not reported on this version
}

// The kinds of change to a file on disk.
const (
	created = 1
	changed = 2
	deleted = 3
)

func identifier(path string) object { return object{"uri": toURI(path)} }

// show makes text the server's view of a file, and reports whether that is news.
func (c *client) show(path, text string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used++
	open := c.documents[path]
	if open != nil && open.text == text {
		open.used = c.used
		return false
	}
	// Versions rise across reopenings, so that a late report cannot pass for a current one.
	c.documents[path], c.unsettled = &document{text: text, version: c.used, used: c.used, awaited: true}, true
	id := object{"uri": toURI(path), "version": c.used}
	if open == nil {
		id["languageId"], id["text"] = languageID(path), text
		c.notify("textDocument/didOpen", object{"textDocument": id})
	} else {
		c.notify("textDocument/didChange", object{"textDocument": id, "contentChanges": []object{{"text": text}}})
	}
	return true
}

func (c *client) saved(path string) {
	if c.wantsSaves {
		c.notify("textDocument/didSave", object{"textDocument": identifier(path)})
	}
}

// hide closes a document, if it is open.
func (c *client) hide(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.documents[path] != nil {
		delete(c.documents, path)
		c.unsettled = true
		c.notify("textDocument/didClose", object{"textDocument": identifier(path)})
	}
}

// announce tells of changes on disk.
func (c *client) announce(events map[string]int) {
	var changes []object
	for _, path := range slices.Sorted(maps.Keys(events)) {
		changes = append(changes, object{"uri": toURI(path), "type": events[path]})
		c.grown = c.grown || events[path] == created
	}
	if len(changes) > 0 {
		c.unsettled = true
		c.notify("workspace/didChangeWatchedFiles", object{"changes": changes})
	}
}

// catchUp tells the server what commands, undo and the user have done to files other than those that
// are held, and reports whether they have done anything.
func (c *client) catchUp(ctx context.Context, files Files, held func(path string) bool) (bool, error) {
	events := c.disk.update(ctx, c.root, c.watches, held)
	behind, news := maps.Clone(events), len(events) > 0
	recent := slices.SortedFunc(maps.Keys(c.documents), func(a, b string) int { return cmp.Compare(c.documents[b].used, c.documents[a].used) })
	for rank, path := range slices.Backward(recent) {
		if held(path) {
			continue
		}
		if now := files.read(path); now.err != nil || now.path != path || rank >= maxOpen {
			c.hide(path)
		} else if delete(behind, path); c.show(path, now.text) {
			news = true
			c.saved(path)
		}
	}
	c.announce(events)
	if c.tsserver && len(behind) > 0 {
		return news, c.reloadProjects(ctx)
	}
	c.showNewFolders(files, behind)
	return news, context.Cause(ctx)
}

// showNewFolders opens one of the files that were created in each folder. gopls loads a new package
// only then.
func (c *client) showNewFolders(files Files, events map[string]int) {
	folders := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(events)) {
		if events[path] != created || folders[filepath.Dir(path)] || len(folders) == maxOpen/2 || !c.serves(path) {
			continue
		}
		if file := files.read(path); file.err == nil {
			folders[filepath.Dir(path)] = true
			c.show(path, file.text)
		}
	}
}

func holdNone(string) bool { return false }
