package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/commands"
	"kilogo/internal/config"
	"kilogo/internal/formatter"
	"kilogo/internal/hooks"
	"kilogo/internal/policy"
	"kilogo/internal/prompt"
	"kilogo/internal/skills"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

// extras is a turn's state for what the user's and the project's files add.
type extras struct {
	command *commands.Call
	subtask string // the agent that command is handed to
	// afterwards is what the session goes back to, if command chose an agent or a model.
	afterwards *api.Selection

	nested   prompt.Nested
	given    sync.Map // by nested instructions: the step whose results hold them
	choices  sync.Map // by call id: the review.Choice that the user has made
	refusals int      // by stop hooks
}

// shelf returns the skills that the agent may load.
func (t *turn) shelf() skills.Shelf {
	all, _ := t.skills()
	usable := slices.DeleteFunc(skills.For(all, t.role.Name), func(skill skills.Skill) bool {
		return t.rules.decide(skills.Use(skill.Name)).Action == policy.Deny
	})
	return skills.Shelf{Config: t.cfg, Skills: usable, Show: t.here.sandboxes.Show}
}

// projectTools returns the tools that exist because of the user's or the project's files.
func (t *turn) projectTools() []tool.Tool {
	all, warnings := t.skills()
	t.warnAll(warnings)
	if len(all) == 0 || !t.rules.offers(skills.Use("").Permission) {
		return nil
	}
	// One agent's skills are in its briefing, so that all agents have the same tools.
	listed := slices.DeleteFunc(skills.For(all, ""), func(skill skills.Skill) bool {
		return t.rules.decide(skills.Use(skill.Name)).Action == policy.Deny
	})
	skill := t.shelf().Tool(listed)
	skill.Doc = t.engine.masker.Mask(skill.Doc)
	return []tool.Tool{skill}
}

// decorate adds to tools what the user and the project want done around each call.
func (t *turn) decorate(tools []tool.Tool) []tool.Tool {
	decorated := slices.Clone(tools)
	for i, plain := range tools {
		decorated[i].Prepare = func(args json.RawMessage) (tool.Invocation, error) {
			invocation, err := plain.Prepare(args)
			run := func(ctx context.Context) (tool.Result, error) { return t.around(ctx, plain.Name, args, invocation) }
			return tool.Invocation{Needs: invocation.Needs, Run: run}, err
		}
	}
	return decorated
}

func (t *turn) around(ctx context.Context, name string, args json.RawMessage, invocation tool.Invocation) (tool.Result, error) {
	event := hooks.Event{On: config.BeforeTool, Tool: name, Input: args}
	var touched, edited []string
	for _, need := range invocation.Needs {
		path := need.Dir
		if need == policy.Read(need.Subject) || need == policy.Write(need.Subject) {
			path = t.here.workspace.Abs(need.Subject)
			event.Files = appendNew(event.Files, path)
		}
		if touched = appendNew(touched, path); need == policy.Write(need.Subject) {
			edited = appendNew(edited, path)
		}
	}
	before, err := t.fire(ctx, event)
	if err != nil {
		return tool.Result{}, fmt.Errorf("not run: %w", err)
	}
	newErrors := t.watchErrors(ctx, invocation.Needs, edited)
	overwritten := t.watchUnsaved()
	result, failure := invocation.Run(t.reviewed(ctx))
	event.On, event.Output = config.AfterTool, result.Text
	if failure != nil {
		event.Output, event.Failed, touched, edited = failure.Error(), true, nil, nil
	}
	after, err := t.afterCall(ctx, event, edited)
	notes := slices.Concat([]string{before, overwritten()}, after, newErrors(ctx), t.nestedInstructions(touched))
	added := ""
	if notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" }); len(notes) > 0 {
		added = "\n\n" + strings.Join(notes, "\n")
	}
	switch {
	case err != nil && ctx.Err() == nil:
		return tool.Result{}, fmt.Errorf("the call has run, but its result is withheld: %w%s", err, added)
	case err != nil:
		return tool.Result{}, errors.New("the call has run, but the turn was stopped before its hooks had seen the result")
	case failure != nil && added != "":
		return result, fmt.Errorf("%w%s", failure, added)
	}
	result.Text += added
	return result, failure
}

func appendNew(paths []string, path string) []string {
	if path == "" || slices.Contains(paths, path) {
		return paths
	}
	return append(paths, path)
}

// afterCall runs formatters and hooks, and returns notes for the model on what they said and changed.
func (t *turn) afterCall(ctx context.Context, event hooks.Event, edited []string) (notes []string, refusal error) {
	// An agent that may edit only some files has commands that can write none.
	formats := t.cfg.Formatter != nil && !t.rules.commandsReadOnly && len(edited) > 0 && t.mayRun(ctx, policy.Formatters(), true)
	if !formats && len(t.hooks().Matching(event.On, event.Tool)) == 0 {
		return nil, nil
	}
	var changes []func() string
	for _, path := range edited {
		changes = append(changes, t.here.workspace.Watch(path))
		if !formats {
			continue
		}
		if err := (formatter.Set{Settings: t.cfg.Formatter, Root: t.cfg.Root, Run: t.runProgram}).Format(ctx, path); err != nil {
			t.warn(clip.Line(err.Error(), 0, maxWarningBytes))
			notes = append(notes, err.Error())
		}
	}
	event.Output = t.engine.masker.Mask(event.Output)
	said, refusal := t.fire(ctx, event)
	for i, change := range changes {
		switch diff := change(); {
		case len(diff) > maxShownDiffBytes || diff != "" && !t.rules.readable(edited[i]):
			notes = append(notes, fmt.Sprintf("A formatter or hook then changed %s; read it before you edit it again.", t.here.workspace.Name(edited[i])))
		case diff != "":
			notes = append(notes, "A formatter or hook then made this change:\n"+diff)
		}
	}
	return append(notes, said), refusal
}

const (
	maxShownDiffBytes = 4 << 10
	maxWarningBytes   = 300
)

// nestedInstructions returns those for the paths that the model does not have before it. Going by
// what it has makes them come again after a compaction or an edit, and not after a resume.
func (t *turn) nestedInstructions(paths []string) (notes []string) {
	for _, path := range paths {
		for _, block := range t.nested.For(path) {
			block = t.engine.masker.Mask(strings.TrimSpace(block))
			held, step := false, 0
			if t.conversation != nil {
				held, step = t.conversation.Holds(block)
			}
			if earlier, _ := t.given.Swap(block, step); !held && earlier != step {
				notes = append(notes, "The project's instructions for this folder:\n"+block)
			}
		}
	}
	return notes
}

func (t *turn) hooks() hooks.Set {
	return hooks.Set{Hooks: t.cfg.Hooks, Run: t.runProgram, Warn: t.warn}
}

// fire runs the hooks for an event, and returns the context that they add, or a refusal.
func (t *turn) fire(ctx context.Context, event hooks.Event) (added string, refusal error) {
	event.Session, event.Agent, event.Directory = t.id, t.role.Name, t.cfg.Dir
	added, refusal = t.hooks().Fire(ctx, event)
	return t.engine.masker.Mask(added), refusal
}

// runProgram runs a hook or formatter in the sandbox, where it sees the user's folder of hooks.
func (t *turn) runProgram(ctx context.Context, program workspace.Program) (workspace.Exit, error) {
	t.recording()
	if dir := filepath.Join(t.cfg.Dirs.Config, "hooks"); config.IsFolder(dir) {
		if err := t.here.sandboxes.Show(dir); err != nil {
			return workspace.Exit{}, err
		}
		program.Env = append(program.Env, "KILOGO_HOOKS="+dir)
	}
	return t.here.workspace.Run(ctx, program)
}

// beforeStop returns a reason for the model to go on, or "".
func (t *turn) beforeStop(ctx context.Context) (complaint string, err error) {
	if complaint = t.lateErrors(ctx); complaint != "" {
		return complaint, nil
	}
	if t.parent != nil || len(t.hooks().Matching(config.OnStop, "")) == 0 {
		return "", nil
	}
	said, refusal := t.fire(ctx, hooks.Event{On: config.OnStop, Answer: t.talk.Answer(), Refusals: t.refusals})
	if said != "" {
		t.notify(said)
	}
	if refusal == nil || ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	t.refusals++
	t.notify("The work goes on, because " + clip.Line(refusal.Error(), 0, maxWarningBytes))
	return t.engine.masker.Mask("The task is not finished, because " + refusal.Error()), nil
}
