package lsp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"kilogo/internal/clip"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

const toolDoc = "Ask the language server about code: a symbol's definition, references, implementations, type and " +
	"documentation (hover), callers and callees; a file's symbols; or the project's symbols by name. " +
	"All but documentSymbol and workspaceSymbol need line and character."

type toolArgs struct {
	Operation string `json:"operation" enum:"goToDefinition,findReferences,hover,documentSymbol,workspaceSymbol,goToImplementation,prepareCallHierarchy,incomingCalls,outgoingCalls"`
	Path      string `json:"filePath" desc:"For workspaceSymbol, any file of the language"`
	Line      int    `json:"line,omitempty" desc:"From 1"`
	Character int    `json:"character,omitempty" desc:"From 1; a tab is one"`
	Query     string `json:"query,omitempty" desc:"For workspaceSymbol"`
}

func (a toolArgs) needsPosition() bool { return !strings.HasSuffix(a.Operation, "Symbol") }

// Tool returns the tool through which the model asks the servers.
func (c *Checker) Tool(limits clip.Limits) tool.Tool {
	ws := c.files.Workspace
	return tool.New(tool.Spec[toolArgs]{
		Name: "lsp",
		Doc:  toolDoc,
		Needs: func(a toolArgs) ([]policy.Access, error) {
			switch {
			case strings.TrimSpace(a.Path) == "":
				return nil, errors.New("filePath is empty; name a file")
			case a.needsPosition() && (a.Line < 1 || a.Character < 1):
				return nil, fmt.Errorf("%s needs line and character, which count from 1", a.Operation)
			}
			return []policy.Access{policy.LanguageServers(), policy.Read(ws.Abs(a.Path))}, nil
		},
		Run: func(ctx context.Context, a toolArgs) (tool.Result, error) {
			out := &answer{files: c.files, limits: limits.OrDefault(), texts: map[string]lines{}, shown: map[string]bool{}}
			err := c.ask(ctx, a, out)
			if err != nil {
				return tool.Result{}, err
			}
			title := a.Operation + " " + ws.Name(a.Path)
			if a.needsPosition() {
				title += fmt.Sprintf(":%d:%d", a.Line, a.Character)
			}
			return tool.Result{Text: out.String(), Title: title, Metadata: map[string]any{"truncated": out.omitted > 0}}, nil
		},
	})
}

// forAnswer bounds the wait of someone who has asked a question.
func (p *Pool) forAnswer(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := p.Patience.Hung / 3
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("the language server did not answer within %v; it may still be loading the project", limit))
}

// ask puts a question to the file's servers in turn, until one has something to say.
func (c *Checker) ask(ctx context.Context, a toolArgs, out *answer) error {
	file := c.files.read(c.files.Workspace.Abs(a.Path))
	if file.err != nil {
		return file.err
	}
	q := question{toolArgs: a, path: file.path, out: out}
	if text := splitLines(strings.TrimSuffix(file.text, "\n")); a.needsPosition() {
		line := text.at(a.Line - 1)
		if a.Line > len(text) {
			return fmt.Errorf("%s has only %d lines", a.Path, len(text))
		}
		if length := utf8.RuneCountInString(line); a.Character > length+1 {
			return fmt.Errorf("line %d of %s has only %d characters: %s", a.Line, a.Path, length, clip.Line(line, 0, maxSourceLine))
		}
		q.at = position{a.Line - 1, unitsBefore(line, a.Character)}
		out.subject = fmt.Sprintf(" at %q", clip.Line(string([]rune(line)[a.Character-1:]), 0, maxSourceLine))
	}
	servers, failures := c.pool.serversFor(file.path)
	if len(servers) == 0 && failures == nil {
		return fmt.Errorf("no language server is set up for %s, or it lies outside the project; use grep", a.Path)
	}
	ctx, cancel := c.pool.forAnswer(ctx)
	defer cancel()
	answered := false
	for _, s := range servers {
		err := s.do(ctx, c, func(ctx context.Context, client *client) error {
			if err := s.catchUp(ctx, c.files); err != nil {
				return err
			}
			client.show(file.path, file.text)
			if err := client.settle(ctx, file.path); err != nil {
				return err
			}
			return q.put(ctx, client)
		})
		if ctx.Err() != nil { // the job may still be writing to out
			return context.Cause(ctx)
		}
		if failures, answered = errors.Join(failures, err), answered || err == nil; len(out.lines) > 0 {
			break
		}
	}
	if !answered {
		return failures
	}
	return nil
}
