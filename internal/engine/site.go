package engine

import (
	"errors"
	"reflect"
	"sync/atomic"

	"kilogo/internal/clip"
	"kilogo/internal/config"
	"kilogo/internal/confine/gitrepo"
	"kilogo/internal/lsp"
	"kilogo/internal/tool"
	"kilogo/internal/tools/shell"
	"kilogo/internal/unsaved"
	"kilogo/internal/workspace"
)

// site is where one session's tools act, from turn to turn.
type site struct {
	reach
	sandboxes  *sandboxes // a subagent's are its parent's
	workspace  *workspace.Dir
	background tool.Tool
	checker    *lsp.Checker // nil without language servers
	browser    ownBrowser
	rules      atomic.Pointer[rules] // the current agent's
}

// enter makes the session's site fit the turn's agent. Sandboxes, and the servers in them, live
// on unless their settings have changed.
func (t *turn) enter() error {
	if boxes := t.boxes.Load(); boxes != nil && (!sameSandbox(boxes.options.Config, t.cfg) || boxes.failed()) {
		ended := t.site.Swap(nil).closeBrowser()
		t.boxes.Store(nil)
		t.notify("The sandbox starts afresh; what ran in it has ended.")
		if err := errors.Join(ended, boxes.close()); err != nil {
			return err
		}
	}
	if t.site.Load() == nil {
		t.site.Store(t.newSite())
	}
	t.here = t.site.Load()
	t.rules = t.newRules()
	t.here.rules.Store(t.rules)
	t.here.files.Store(t.here.sandboxes.get(t.rules.filesReadOnly))
	t.here.commands.Store(t.here.sandboxes.get(t.rules.commandsReadOnly))
	t.joinLanguageServers()
	return nil
}

func sameSandbox(a, b *config.Config) bool {
	return a.Shell == b.Shell && reflect.DeepEqual(a.Sandbox, b.Sandbox)
}

func (t *turn) newSite() *site {
	s := &site{}
	if t.parent != nil {
		s.sandboxes = t.parent.here.sandboxes
	} else {
		s.sandboxes = t.ownSandboxes(t.cfg)
	}
	cfg := t.cfg
	s.workspace = workspace.New(workspace.Options{
		Root: t.cfg.Root, Dir: t.cfg.Dir, Home: t.cfg.Dirs.Home, Shell: t.cfg.Shell, Sandbox: &s.reach,
		Unsaved:  unsaved.In(cfg.Dirs.Data).Check,
		Readable: func(path string) bool { return s.rules.Load().readable(path) },
		Hides:    func(path string) bool { return s.files.Load().Hides(path) },
		Excludes: func() ([]byte, error) { return gitrepo.Excludes(cfg.Root, cfg.Dirs.Home, cfg.Getenv) },
	})
	var forward func(int) (string, error)
	if t.engine.attended {
		forward = func(port int) (string, error) { return s.sandboxes.forward(s.commands.Load(), port) }
	}
	s.background = shell.Background(s.workspace, clip.Limits{Lines: t.cfg.ToolOutput.MaxLines, Bytes: t.cfg.ToolOutput.MaxBytes}, forward)
	return s
}
