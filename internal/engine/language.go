package engine

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/lsp"
	"kilogo/internal/policy"
	"kilogo/internal/subtree"
	"kilogo/internal/tool"
)

// joinLanguageServers gives the turn's site a checker if the settings ask for one. It starts nothing.
func (t *turn) joinLanguageServers() {
	here, root := t.here, t.cfg.Root
	pool := here.sandboxes.languages.Load()
	if t.parent == nil {
		pool = here.sandboxes.languageServers(t.cfg)
	}
	if pool == nil {
		here.checker = nil
	} else if here.checker == nil || here.checker.Pool() != pool {
		here.checker = pool.Checker(lsp.Files{Workspace: here.workspace, Readable: func(path string) bool {
			rules := here.rules.Load()
			return rules.readable(path) && (subtree.Has(root, path) || rules.decide(policy.Read(path)).Action == policy.Allow)
		}})
	}
}

// languageServers returns the pool for cfg, or nil. The servers live on unless their settings have changed.
func (s *sandboxes) languageServers(cfg *config.Config) *lsp.Pool {
	if pool := s.languages.Load(); pool != nil && !reflect.DeepEqual(pool.Settings, cfg.LSP) {
		s.stopLanguageServers()
	}
	if s.languages.Load() == nil && cfg.LSP != nil {
		s.languages.Store(lsp.New(lsp.Options{Settings: cfg.LSP, Root: cfg.Root, Getenv: cfg.Getenv, Sandbox: s.forLanguageServers, Warn: s.options.Notify}))
	}
	return s.languages.Load()
}

func (s *sandboxes) stopLanguageServers() {
	if pool := s.languages.Swap(nil); pool != nil {
		pool.Close()
	}
}

// forLanguageServers returns a read-only sandbox with the session's grants, in which nobody is asked
// about a host. It is not the one for commands: while anything runs there, the user's own edits
// cannot be told from the agent's.
func (s *sandboxes) forLanguageServers() lsp.Sandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.onlookers == nil {
		options := s.options
		options.ReadOnly, options.LanguageServers, options.Ask = true, true, nil
		s.onlookers = s.start(options)
	}
	return s.onlookers
}

// languageTools returns the rare tools that need language servers, and their line of the overview.
func (t *turn) languageTools() (tools []tool.Tool, overview string) {
	if t.here.checker == nil || !t.rules.offers(policy.LanguageServers().Permission) {
		return nil, ""
	}
	return []tool.Tool{t.here.checker.Tool(t.limits())}, "; lsp (definitions, references, callers, types)"
}

// watchErrors is called before a call runs. The function that it returns gives the notes on the
// errors that this call, or an earlier one, has caused.
func (t *turn) watchErrors(ctx context.Context, needs []policy.Access, edited []string) func(context.Context) []string {
	checker := t.here.checker
	if checker == nil || !t.mayRun(ctx, policy.LanguageServers(), len(edited) > 0) {
		return func(context.Context) []string { return nil }
	}
	if len(edited) > 0 {
		return checker.Watch(edited)
	}
	return func(context.Context) []string {
		if len(needs) == 1 && needs[0] == policy.Read(needs[0].Subject) && !t.rules.commandsReadOnly {
			checker.Warm(t.here.workspace.Abs(needs[0].Subject))
		}
		return checker.Late()
	}
}

// lateErrors returns the errors that the model would otherwise stop without hearing of, or "".
func (t *turn) lateErrors(ctx context.Context) string {
	if t.here.checker == nil {
		return ""
	}
	notes := t.here.checker.Finish(ctx)
	if len(notes) > 0 {
		t.notify("The work goes on, because a language server has found new errors.")
	}
	return t.engine.masker.Mask(strings.Join(notes, "\n"))
}

// serverProblems returns what @problems stands for where no editor says.
func (t *turn) serverProblems(ctx context.Context) (string, error) {
	switch {
	case t.here.checker == nil:
		return "", errors.New(`that takes an editor or language servers; set "lsp": true, or paste the text instead`)
	case t.rules.decide(policy.LanguageServers()).Action == policy.Deny || !t.mayRun(ctx, policy.LanguageServers(), true):
		return "", errors.New("the permission rules do not allow lsp")
	}
	return t.here.checker.Problems(ctx)
}

// LanguageServers implements api.Keeper.
func (e *Engine) LanguageServers() []api.LanguageServer {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := []api.LanguageServer{}
	for _, l := range e.live {
		boxes := l.boxes.Load()
		if boxes == nil {
			continue
		}
		if pool := boxes.languages.Load(); pool != nil {
			for _, each := range pool.Status() {
				root, _ := filepath.Rel(pool.Root, each.Root) // it lies inside
				server := api.LanguageServer{ID: each.Name, Name: each.Name, Root: filepath.ToSlash(root), Status: "connected"}
				if each.Failed {
					server.Status = "error"
				}
				all = append(all, server)
			}
		}
	}
	slices.SortFunc(all, func(a, b api.LanguageServer) int {
		return slices.Compare([]string{a.ID, a.Root, a.Status}, []string{b.ID, b.Root, b.Status})
	})
	return slices.Compact(all)
}
