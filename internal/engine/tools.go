package engine

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/confine"
	"kilogo/internal/llm"
	"kilogo/internal/policy"
	"kilogo/internal/roles"
	"kilogo/internal/tool"
	"kilogo/internal/tools/access"
	"kilogo/internal/tools/files"
	"kilogo/internal/tools/question"
	"kilogo/internal/tools/shell"
	"kilogo/internal/tools/task"
	"kilogo/internal/tools/todo"
	"kilogo/internal/tools/toolbox"
)

// limits keeps one result to about a fifth of a small window.
func (t *turn) limits() clip.Limits {
	limits := clip.Limits{Lines: t.cfg.ToolOutput.MaxLines, Bytes: t.cfg.ToolOutput.MaxBytes}
	if window := t.setup.Info.Context; window > 0 {
		limits.Bytes = min(limits.Bytes, window*3/5)
	}
	return limits
}

func (t *turn) bash() tool.Tool {
	timeoutMS, _ := strconv.Atoi(t.cfg.Getenv("KILO_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS")) // as in Kilo, anything else means the default
	return shell.Bash(t.here.workspace, t.limits(), t.here.sandboxes.spill, timeoutMS)
}

// newRunner returns the turn's tools: those that the rules leave some use for.
func (t *turn) newRunner(ctx context.Context) *tool.Runner {
	ws, limits := t.here.workspace, t.limits()
	var offered, rare []tool.Tool
	offer := func(list *[]tool.Tool, permission string, tools ...tool.Tool) {
		if t.rules.offers(permission) {
			*list = append(*list, tools...)
		}
	}
	editor := files.Edit
	if t.setup.Info.Patches {
		editor = files.ApplyPatch
	}
	offer(&offered, "read", files.Read(ws, limits, t.media()))
	offer(&offered, "edit", editor(ws), files.Write(ws))
	offer(&offered, "grep", files.Grep(ws, limits))
	offer(&offered, "glob", files.Glob(ws, limits))
	offer(&offered, "read", t.indexTools()...)
	offer(&offered, "bash", t.bash())
	offer(&rare, "bash", t.here.background)
	if confine.Enforced(t.cfg) {
		offer(&offered, policy.Widen("").Permission, access.Request(t.here.commands.Load().Normalize, t.here.sandboxes.Grant))
	}
	if agents := t.subagents(); len(agents) > 0 {
		offer(&offered, "task", task.Tool(agents, t.delegate))
	}
	if t.parent == nil {
		offer(&offered, "todowrite", todo.Write())
	}
	if t.parent == nil && t.engine.attended {
		offer(&offered, "question", question.Ask(t.inquire))
		offer(&offered, "plan_exit", question.ExitPlan(t.role.Name == roles.Plan, t.inquire, func() { t.planApproved = true }))
	}
	webOffered, webRare, webOverview := t.webTools()
	offered, rare = append(offered, webOffered...), append(rare, webRare...)
	external := t.externalTools(ctx)
	offered = slices.Concat(offered, t.imageTools(), t.projectTools(), external.offered)
	stock := func() []tool.Tool { return t.decorate(slices.Concat(rare, external.all())) }
	overview := "background_process (start and watch servers)" + webOverview + external.overview
	if language, line := t.languageTools(); language != nil {
		rare, overview = append(rare, language...), overview+line
	}
	pair := toolbox.Tools(stock, overview, offered)
	pair[0] = t.awaitingServers(pair[0])
	return &tool.Runner{
		Tools: append(t.decorate(offered), pair...), Unlisted: stock,
		Admit: t.admit, Mask: t.engine.masker.Mask,
	}
}

// unchecked returns a runner for what the user themselves asked to run. No permission rule
// applies to that. The sandbox does, and undo covers it.
func (t *turn) unchecked() *tool.Runner {
	admit := func(context.Context, []policy.Access) error { t.recording(); return nil }
	return &tool.Runner{Tools: []tool.Tool{t.bash()}, Admit: admit, Mask: t.engine.masker.Mask}
}

// newCall returns a call that kilogo makes, not the model.
func newCall(name string, args map[string]any) llm.Block {
	encoded, _ := json.Marshal(args) // strings and numbers always encode
	return llm.Block{Kind: llm.Call, CallID: api.NewID("call"), Tool: name, Args: encoded}
}
