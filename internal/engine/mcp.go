package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/mcp"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

// How long a turn waits for servers that are starting. A person can ask again; a script cannot.
const (
	attendedWait = 2 * time.Second
	headlessWait = 5 * time.Second
	// A model that looks for a tool needs it, and a first start through npx or uvx takes long.
	searchWait = 20 * time.Second
)

// extensionBytes is how much skills and servers together may add to each request: about 4,000 tokens.
const extensionBytes = 15_500

// external is a turn's view of the tools of MCP servers.
type external struct {
	offered  []tool.Tool        // described in each request; the same from turn to turn
	all      func() []tool.Tool // what find_tools and call_tool reach at the moment
	overview string             // added to the description of find_tools
}

func (t *turn) externalTools(ctx context.Context) external {
	hub := t.engine.servers
	if t.request.Shell || len(hub.Enabled()) == 0 || t.deniedServers() {
		return external{all: func() []tool.Tool { return nil }}
	}
	caller := t.serverCaller()
	permitted := func(entries []mcp.Entry) (tools []tool.Tool) {
		for _, entry := range entries {
			if t.rules.offers(entry.Permission()) {
				entry.Spec.Doc = t.engine.masker.Mask(entry.Spec.Doc)
				tools = append(tools, hub.Tool(entry, caller))
			}
		}
		return tools
	}
	offer := t.serverOffer(ctx)
	view := external{offered: permitted(offer.Direct), all: func() []tool.Tool { return permitted(hub.Entries()) }}
	for _, name := range offer.Servers {
		view.overview += "; " + offer.Overview[name]
	}
	view.overview = t.engine.masker.Mask(view.overview)
	return view
}

// deniedServers reports whether this agent or one above it is denied "mcp", as a mode of Kilo 5
// without that group is. A wildcard does not count: it leaves room for a rule on one tool.
func (t *turn) deniedServers() bool {
	user, tighten, managed := t.cfg.Rules(t.role.Name)
	for _, rules := range [][]policy.Rule{user, tighten, managed} {
		denied := false
		for _, rule := range rules {
			if rule.Permission == "mcp" {
				denied = rule.Action == policy.Deny
			}
		}
		if denied {
			return true
		}
	}
	return t.parent != nil && !t.parent.role.Delegates && t.parent.deniedServers()
}

// serverOffer returns the session's offer, which its subagents share.
func (t *turn) serverOffer(ctx context.Context) mcp.Offer {
	root, hub := t, t.engine.servers
	for root.parent != nil {
		root = root.parent
	}
	if t.parent == nil {
		t.awaitServers(ctx)
	}
	offer, found := hub.SavedOffer(t.cfg.Dirs.Cache, root.id)
	if found {
		return offer
	}
	budget := extensionBytes
	for _, skill := range t.projectTools() {
		budget -= mcp.Weight(skill.ToolSpec)
	}
	if window := t.setup.Info.Context; window > 0 {
		budget = min(budget, window*2/5) // a tenth of the window
	}
	offer = hub.Offer(budget)
	if err := offer.Save(t.cfg.Dirs.Cache, root.id); err != nil {
		t.warn(fmt.Sprintf("the list of MCP tools may change between turns, which costs the prompt cache: %v", err))
	}
	return offer
}

func (t *turn) awaitServers(ctx context.Context) {
	wait := headlessWait
	if t.engine.attended {
		wait = attendedWait
	}
	for _, name := range t.engine.servers.Await(ctx, wait) {
		t.warn(fmt.Sprintf("the MCP server %s is still starting, so this goes ahead without it; its tools can be used once it is up", name))
	}
}

// awaitingServers makes a search for tools wait for the servers that are starting, and name those
// that still are: told that nothing matches, the model would give up.
func (t *turn) awaitingServers(find tool.Tool) tool.Tool {
	patient := find
	patient.Prepare = func(args json.RawMessage) (tool.Invocation, error) {
		invocation, err := find.Prepare(args)
		run := func(ctx context.Context) (tool.Result, error) {
			var late []string
			if !t.deniedServers() {
				late = t.engine.servers.Await(ctx, searchWait)
			}
			result, err := invocation.Run(ctx)
			if late != nil {
				result.Text += "\nThese MCP servers are still starting, and may have more later: " + strings.Join(late, ", ")
			}
			return result, err
		}
		return tool.Invocation{Needs: invocation.Needs, Run: run}, err
	}
	return patient
}

func (t *turn) serverCaller() mcp.Caller {
	caller := mcp.Caller{Limits: t.limits(), Spill: t.here.sandboxes.spill, Changing: t.serverChanges}
	if t.engine.attended {
		caller.Inquire = t.inquire
	}
	return caller
}

// serverChanges treats a call to a server that can write to the workspace as a command.
func (t *turn) serverChanges(ctx context.Context) (done func() error, err error) {
	if t.rules.commandsReadOnly {
		return nil, errors.New("not run: this MCP server can change any file that it was granted, and this agent may not")
	}
	record := t.recording()
	if record == nil {
		return func() error { return nil }, nil
	}
	if err := record.BeforeCommand(ctx); err != nil {
		return nil, fmt.Errorf("not run, because no checkpoint could be saved: %w", err)
	}
	t.engine.serversWrite.Store(true)
	return record.AfterCommand, nil
}

// startServers sets the servers going, and replaces a request that names a prompt of theirs, as
// "/server:prompt", with that prompt.
func (t *turn) startServers(ctx context.Context) error {
	t.engine.servers.Revive()
	t.engine.servers.Sync(t.cfg)
	command, arguments := t.request.Command, t.request.Text
	if line, slashed := strings.CutPrefix(arguments, "/"); slashed && command == "" && !t.request.Shell {
		command, arguments, _ = strings.Cut(line, " ")
	}
	server, found := t.engine.servers.Owner(command)
	if _, own := t.cfg.Command[command]; own || !found {
		return nil
	}
	// The user asked for it, and there is no turn yet to record.
	caller := mcp.Caller{Changing: func(context.Context) (func() error, error) { return func() error { return nil }, nil }}
	text, images, err := t.engine.servers.Prompt(ctx, server, strings.TrimSpace(command), arguments, caller)
	// As an attachment, the server's text cannot name a command or mention a file.
	t.request.Command, t.request.Text = "", "Do as the attached prompt "+command+" says."
	t.request.Files = append(slices.Clip(t.request.Files), api.Attachment{Name: command, Data: []byte(text)})
	for i, image := range images {
		t.request.Files = append(t.request.Files, api.Attachment{Name: fmt.Sprint("image ", i+1), Data: image.Data})
	}
	return err
}
