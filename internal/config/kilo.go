package config

import (
	"strings"

	"kilogo/internal/config/jsonc"
)

// addKiloKeys adds the keys that have no field in Settings: Kilo's earlier spellings, which
// respell translates, and those of its features that kilogo lacks.
func addKiloKeys(root *shape) {
	experimental, agents := root.fields["experimental"], root.fields["agent"]
	agent := agents.elem
	model := root.fields["provider"].elem.fields["models"].elem
	addServerKeys(root.fields["mcp"].elem)

	inert := func(in *shape, project, keys string) {
		for key := range strings.FieldsSeq(keys) {
			in.fields[key] = &shape{index: -1, project: project, doc: "Kilo's; it has no effect in kilogo."}
		}
	}
	inert(root, "free", `$schema logLevel username theme keybinds tui layout console watcher autoupdate privacy_mode
		auto_collapse_reasoning reasoning_display terminal_command_display code_edit_display mcp_tool_display`)
	inert(root, "", `server share autoshare enterprise remote_control shared_agent_board
		subagent_variant_overrides hide_prompt_training_models`)
	inert(experimental, "", `batch_tool code_mode native_notebook_tools
		task_model_selection openTelemetry
		primary_tools disable_paste_summary semantic_indexing codebase_search shared_agent_board agent_requirements`)
	inert(agent, "free", "name requirements")
	inert(root.fields["provider"].elem, "", "id")
	inert(model, "", "release_date experimental")

	for key, missing := range map[string]string{
		"references": "references", "reference": "references",
	} {
		root.fields[key] = &shape{index: -1, unbuilt: missing, doc: "Kilo's; kilogo does not have " + missing + " yet."}
	}

	root.fields["plugin"] = &shape{index: -1, doc: "Kilo's JavaScript plugins. kilogo does not run them."}
	root.fields["formatter"].form = flagOrRecord
	root.fields["lsp"].form = flagOrRecord
	root.fields["web_search"].form = flagOrRecord
	root.fields["hooks"].elem.strict = true

	earlier := func(like shape, current string) *shape {
		like.index, like.doc = -1, "An earlier spelling of "+current+"."
		return &like
	}
	tools := shape{form: record, elem: &shape{form: boolean}}
	root.fields["tools"] = earlier(tools, "permission")
	agent.fields["tools"] = earlier(tools, "permission")
	agent.fields["maxSteps"] = earlier(shape{form: count}, "steps")
	root.fields["mode"] = earlier(*agents, "agent")
	experimental.fields["sandbox"] = earlier(shape{form: boolean}, "sandbox.enabled")
	experimental.fields["sandbox_restrict_network"] = earlier(shape{form: boolean}, "sandbox.network")
	experimental.fields["sandbox_writable_paths"] = earlier(shape{form: list, elem: &shape{form: text}}, "sandbox.writable_paths")
	// As in Kilo, an agent's other keys are options for its model.
	agent.elem = &shape{index: -1}
}

// respell rewrites a checked source into the one form that the rest of the package knows. Where
// a source has both spellings, the current one wins.
func respell(tree *jsonc.Node) *jsonc.Node {
	under := func(earlier *jsonc.Node, path ...string) {
		if earlier.Given() && !tree.Get(path...).Given() {
			tree = jsonc.Merge(tree, earlier.Wrap(path...))
		}
	}
	experimental := tree.Get("experimental")
	under(experimental.Take("sandbox"), "sandbox", "enabled")
	under(experimental.Take("sandbox_writable_paths"), "sandbox", "writable_paths")
	if restrict := experimental.Take("sandbox_restrict_network"); restrict.Given() {
		under(either(restrict, string(NetworkDeny), string(NetworkAllow)), "sandbox", "network")
	}

	for name, agent := range tree.Take("mode").Members() {
		if agent.Given() {
			agent.Set("mode", textNode("primary", agent.Pos))
			tree = jsonc.Merge(tree, agent.Wrap("agent", name))
		}
	}
	if agents := tree.Get("agent"); agents.Get("build").Given() {
		agents.Set("code", jsonc.Merge(agents.Take("build"), agents.Get("code")))
	}
	if agent := tree.Get("default_agent"); agent.Str() == "build" {
		agent.Text = "code"
	}
	for _, agent := range tree.Get("agent").Members() {
		respellAgent(agent)
	}
	respellPermission(tree)
	return tree
}

func respellAgent(agent *jsonc.Node) {
	if steps := agent.Take("maxSteps"); steps.Given() && !agent.Get("steps").Given() {
		agent.Set("steps", steps)
	}
	respellPermission(agent)
	known := settingsShape().fields["agent"].elem.fields
	options := agent.Map(func(key string, value *jsonc.Node) *jsonc.Node {
		if known[key] != nil {
			return nil
		}
		return value
	})
	if options.Is(jsonc.Object) && !options.Empty() {
		*agent = *agent.Map(func(key string, value *jsonc.Node) *jsonc.Node {
			if known[key] == nil {
				return nil
			}
			return value
		})
		agent.Set("options", jsonc.Merge(options, agent.Get("options")))
	}
}

// respellPermission puts the rules that `tools` stands for before those of `permission`.
func respellPermission(holder *jsonc.Node) {
	tools := holder.Take("tools")
	if !tools.Given() {
		return
	}
	permission := &jsonc.Node{Kind: jsonc.Object, Pos: tools.Pos}
	for name, enabled := range tools.Members() {
		if name == "write" || name == "patch" || name == "apply_patch" || name == "multiedit" {
			name = "edit"
		}
		// Several tools share one permission, and switching one on must not undo another's off.
		if enabled.Given() && permission.Get(name).Str() != "deny" {
			permission.Set(name, either(enabled, "allow", "deny"))
		}
	}
	if own := holder.Get("permission"); own.Given() {
		permission = mergeRules(permission, own)
	}
	holder.Set("permission", permission)
}

func either(flag *jsonc.Node, ifTrue, ifFalse string) *jsonc.Node {
	if flag.Text == "true" {
		return textNode(ifTrue, flag.Pos)
	}
	return textNode(ifFalse, flag.Pos)
}

func textNode(text string, at jsonc.Pos) *jsonc.Node {
	return &jsonc.Node{Kind: jsonc.String, Text: text, Pos: at}
}
