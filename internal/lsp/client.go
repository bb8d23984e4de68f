package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// maxComplaints bounds the messages of one run that the user is shown.
const maxComplaints = 3

// client speaks to one run of a server. Apart from what mu guards, only the server's worker uses it.
type client struct {
	*conn
	definition
	tuning
	process    *process
	root       string
	patience   Patience
	warn       func(string)
	complaints atomic.Int32
	heard      chan struct{} // is signalled with each report of diagnostics or progress

	pulls, tsserver bool // how it can be asked for diagnostics, if at all
	terse           bool // it has let a change pass without a report
	wantsSaves      bool
	disk            stamps
	used            int
	unsettled       bool                    // it has been told of a change since it was last waited for
	grown           bool                    // among those changes is a new file
	pulled          map[string][]diagnostic // by path

	mu        sync.Mutex
	documents map[string]*document    // by path; only the worker adds and removes them
	published map[string][]diagnostic // by path
	working   map[string]bool         // by progress token
	lastHeard time.Time
}

// initialize makes the handshake.
func (c *client) initialize(ctx context.Context) error {
	go c.read(c.process, c.handle)
	go c.write(c.process)
	links := object{"linkSupport": true}
	var answer struct {
		Capabilities struct {
			DiagnosticProvider     any
			TextDocumentSync       any
			ExecuteCommandProvider struct{ Commands []string }
		}
	}
	err := c.call(ctx, "initialize", object{
		"processId":  nil, // a server exits if it cannot see that process, and the sandbox hides ours
		"clientInfo": object{"name": "kilogo"}, "rootUri": toURI(c.root), "workspaceFolders": c.folders(),
		"initializationOptions": c.options,
		"capabilities": object{
			"general": object{"positionEncodings": []string{"utf-16"}},
			"window":  object{"workDoneProgress": true},
			"workspace": object{
				"configuration": true, "workspaceFolders": true, "symbol": object{},
				"didChangeWatchedFiles": object{"dynamicRegistration": true},
			},
			"textDocument": object{
				"synchronization": object{"didSave": true}, "publishDiagnostics": object{"versionSupport": true}, "diagnostic": object{},
				"hover": object{"contentFormat": []string{"markdown", "plaintext"}}, "documentSymbol": object{"hierarchicalDocumentSymbolSupport": true},
				"definition": links, "implementation": links, "references": object{}, "callHierarchy": object{},
			},
		},
	}, &answer)
	if err != nil {
		return err
	}
	offered := func(capability any) bool { return capability != nil && capability != false }
	synchronization, _ := answer.Capabilities.TextDocumentSync.(object)
	c.pulls, c.wantsSaves = offered(answer.Capabilities.DiagnosticProvider), offered(synchronization["save"])
	c.tsserver = slices.Contains(answer.Capabilities.ExecuteCommandProvider.Commands, tsserverCommand)
	c.notify("initialized", object{})
	if c.Initialization != nil {
		c.notify("workspace/didChangeConfiguration", object{"settings": c.options})
	}
	c.unsettled = true
	return nil
}

func (c *client) folders() []object {
	return []object{{"uri": toURI(c.root), "name": filepath.Base(c.root)}}
}

// handle answers the server. What it cannot decode counts as not given.
func (c *client) handle(method string, raw json.RawMessage) (result any, known bool) {
	var params struct {
		URI         string
		Version     int
		Diagnostics []diagnostic
		Token       json.RawMessage
		Value       struct{ Kind, Title string }
		Items       []struct{ Section string }
		Type        int
		Message     string
	}
	_ = json.Unmarshal(raw, &params)
	switch method {
	case "textDocument/publishDiagnostics":
		if path, isFile := toPath(params.URI); isFile {
			c.hear(func() { c.publish(path, params.Version, params.Diagnostics) })
		}
	case "$/progress":
		c.hear(func() {
			// gopls shows a project that it cannot load as work that never ends.
			if params.Value.Kind == "begin" && !strings.HasPrefix(params.Value.Title, "Error") {
				c.working[string(params.Token)] = true
			} else if params.Value.Kind == "end" {
				delete(c.working, string(params.Token))
			}
		})
	case "window/showMessage", "window/showMessageRequest":
		if (params.Type == severityError || params.Type == severityWarning) && c.complaints.Add(1) <= maxComplaints {
			c.warn(fmt.Sprintf("the language server %s says: %s", c.name, oneLine(params.Message)))
		}
	case "workspace/configuration":
		values := make([]any, len(params.Items))
		for i, item := range params.Items {
			values[i] = c.setting(item.Section)
		}
		return values, true
	case "workspace/workspaceFolders":
		return c.folders(), true
	case "workspace/applyEdit":
		return object{"applied": false, "failureReason": "kilogo lets no language server change files"}, true
	case "window/workDoneProgress/create", "client/registerCapability", "client/unregisterCapability":
	default:
		return nil, false
	}
	return nil, true
}

func (c *client) hear(note func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	note()
	c.lastHeard = time.Now()
	signal(c.heard)
}

func (c *client) publish(path string, version int, diagnostics []diagnostic) {
	// A report on an earlier text stands until the next, but does not end the wait for that.
	if open := c.documents[path]; open != nil && (version == 0 || version >= open.version) {
		open.awaited = false
	}
	if c.published[path] = diagnostics; len(diagnostics) == 0 {
		delete(c.published, path)
	}
}

// setting returns the part of the server's options that a dotted name stands for.
func (c *client) setting(section string) any {
	var value any = c.options
	for key := range strings.FieldsFuncSeq(section, func(r rune) bool { return r == '.' }) {
		holder, _ := value.(object)
		value = holder[key]
	}
	if value == nil && section == filepath.Base(c.Command[0]) { // as gopls asks
		return c.options
	}
	return value
}
