package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"

	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/egress"
	"kilogo/internal/llm"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
	"kilogo/internal/tools/access"
	"kilogo/internal/tools/files"
	"kilogo/internal/tools/shell"
	"kilogo/internal/tools/todo"
	"kilogo/internal/workspace"
)

// site is where a session's tools act: its sandbox, and what lives as long as that does.
type site struct {
	cfg        *config.Config
	readOnly   bool
	sandbox    *confine.Sandbox
	workspace  *workspace.Dir
	spill      *clip.Spill
	background tool.Tool
	rules      atomic.Pointer[policy.Policy] // the current agent's
}

// enter makes the session's site fit an agent. It keeps the sandbox, and the servers in it, unless
// the workspace must become read-only or writable.
func (l *live) enter(agent role) error {
	var builtin []policy.Rule
	if agent.readOnly {
		builtin = readOnlyRules(l.engine.Config)
	}
	rules := l.rules(agent.name, builtin, func(path string) (string, error) { return l.site.sandbox.Resolve(path) })
	if readOnly := !rules.Offers("edit"); l.site == nil || l.site.readOnly != readOnly || l.site.sandbox.Ready() != nil {
		err := l.site.close()
		if l.site = nil; err != nil {
			return err
		}
		l.site = l.newSite(readOnly)
	}
	l.site.rules.Store(rules)
	return nil
}

func (l *live) newSite(readOnly bool) *site {
	cfg := l.engine.Config
	options := confine.Options{Config: cfg, Session: l.info.ID, ReadOnly: readOnly, Notify: l.warn}
	if l.engine.Attended {
		options.Ask = l.askAboutHost
	}
	s := &site{cfg: cfg, readOnly: readOnly, sandbox: confine.Start(options)}
	s.workspace = workspace.New(workspace.Options{
		Root: cfg.Root, Dir: cfg.Dir, Home: cfg.Dirs.Home, Shell: cfg.Shell, Sandbox: s.sandbox,
		Readable: func(path string) bool { return s.rules.Load().Readable(path) },
	})
	s.spill = &clip.Spill{
		Dir: filepath.Join(cfg.Dirs.Data, "tool-output", api.NewID("out")), Created: s.sandbox.Show, FileMB: cfg.Sandbox.Limits.OutputMB,
	}
	var forward func(int) (string, error)
	if l.engine.Attended {
		forward = s.sandbox.Forward
	}
	s.background = shell.Background(s.workspace, s.limits(llm.Info{}), forward)
	return s
}

func (l *live) askAboutHost(ctx context.Context, host egress.Host) egress.Answer {
	question := api.Question{
		Permission: "network", Patterns: []string{host.String()}, NeedsPerson: true,
		Reason: "a command is connecting to it, and could send it anything in the workspace",
		Always: []string{host.String() + ", for this project"},
	}
	answers := map[api.Answer]egress.Answer{api.Once: egress.Once, api.Always: egress.Always}
	if answer, approved := answers[l.engine.ask(ctx, l.info.ID, question)]; approved {
		return answer
	}
	return egress.Refuse
}

// limits keeps one result to about a fifth of a small window.
func (s *site) limits(model llm.Info) clip.Limits {
	limits := clip.Limits{Lines: s.cfg.ToolOutput.MaxLines, Bytes: s.cfg.ToolOutput.MaxBytes}
	if model.Context > 0 {
		limits.Bytes = min(limits.Bytes, model.Context*3/5)
	}
	return limits
}

func (s *site) bash(model llm.Info) tool.Tool {
	return shell.Bash(s.workspace, s.limits(model), s.spill)
}

// tools returns the tools that the rules leave some use for.
func (s *site) tools(model llm.Info, rules *policy.Policy) []tool.Tool {
	ws, limits := s.workspace, s.limits(model)
	var offered []tool.Tool
	offer := func(permission string, tools ...tool.Tool) {
		if rules.Offers(permission) {
			offered = append(offered, tools...)
		}
	}
	editor := files.Edit
	if model.Patches {
		editor = files.ApplyPatch
	}
	offer("read", files.Read(ws, limits))
	offer("edit", editor(ws), files.Write(ws))
	offer("grep", files.Grep(ws, limits))
	offer("glob", files.Glob(ws, limits))
	offer("bash", s.bash(model), s.background)
	offer("todowrite", todo.Write())
	if confine.Enforced(s.cfg) {
		offer(policy.Widen("").Permission, access.Request(s.sandbox))
	}
	return offered
}

func (s *site) close() error {
	if s == nil {
		return nil
	}
	return errors.Join(s.sandbox.Close(), os.RemoveAll(s.spill.Dir))
}
