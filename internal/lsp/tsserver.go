package lsp

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
)

// typescript-language-server publishes nothing for a change that leaves a file clean, and nothing
// for a file that is not open. This command passes a request on to TypeScript's own server, which
// answers for any file.
const tsserverCommand = "typescript.tsserverRequest"

// maxImporters bounds the files that are checked because they import an edited one.
const maxImporters = 20

func (c *client) callTSServer(ctx context.Context, command, path string, body any) error {
	answer := struct{ Body any }{body}
	return c.call(ctx, "workspace/executeCommand", object{"command": tsserverCommand, "arguments": []any{command, object{"file": path}}}, &answer)
}

// reloadProjects does at once what the server's own watching of files does some time later.
func (c *client) reloadProjects(ctx context.Context) error {
	arguments := []any{"reloadProjects", object{}, object{"expectsResult": false}}
	if err := c.call(ctx, "workspace/executeCommand", object{"command": tsserverCommand, "arguments": arguments}, nil); !refused(err) {
		return err
	}
	return nil
}

func (c *client) askTSServer(ctx context.Context, path string) (found []diagnostic, err error) {
	for _, command := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		var body []struct {
			Start          struct{ Line, Offset int }
			Text, Category string
			Code           json.RawMessage
		}
		if err := c.callTSServer(ctx, command, path, &body); err != nil {
			return nil, err
		}
		for _, each := range body {
			if severity, counts := map[string]int{"error": severityError, "warning": severityWarning}[each.Category]; counts {
				at := position{each.Start.Line - 1, each.Start.Offset - 1}
				found = append(found, diagnostic{Range: span{at}, Severity: severity, Code: each.Code, Message: each.Text})
			}
		}
	}
	return found, nil
}

// withImporters adds to paths the files that an edit to them is most likely to break, where the
// server does not look at those by itself.
func (c *client) withImporters(ctx context.Context, paths []string) ([]string, error) {
	all := slices.Clone(paths)
	for _, path := range paths {
		if !c.tsserver || c.documents[path] == nil {
			continue
		}
		var body struct{ Refs []struct{ File string } }
		if err := c.callTSServer(ctx, "fileReferences", path, &body); err != nil && !refused(err) {
			return nil, err
		}
		for _, ref := range body.Refs {
			if importer := filepath.FromSlash(ref.File); len(all) < len(paths)+maxImporters && !slices.Contains(all, importer) {
				all = append(all, importer)
			}
		}
	}
	return all, nil
}
