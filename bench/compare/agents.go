//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/llmtest"
)

const (
	prompt = "Carry out the steps."
	// window is wide enough that no agent shortens the long history.
	window = 2_000_000
)

// agent says how to run one program headless against the scripted model.
type agent struct {
	name string
	// native is where npm puts the real program, which is measured without its launcher in Node.
	native    string
	sandboxed bool
	args, env []string
	// confine, if set, is the arguments that run the command after them in its sandbox.
	confine []string
	// configure returns its configuration file: the path in the home folder, and the content.
	configure func(url string) (path, content string)
	call      func(action) llmtest.Step
}

func agents() []agent {
	kiloArgs := []string{"run", "--auto", "--format", "json", prompt}
	return []agent{{
		name: "kilogo", sandboxed: true, args: kiloArgs, configure: kiloConfig, call: kiloCall,
		env:     []string{"KILOGO_KEYCHAIN=off", "KILO_DISABLE_MODELS_FETCH=1"},
		confine: []string{"sandbox", "exec", "--"},
	}, {
		name: "Codex", native: "@openai/codex-linux-*/vendor/*/bin/codex", sandboxed: true, configure: codexConfig, call: codexCall,
		args:    []string{"exec", "--json", prompt},
		confine: []string{"sandbox", "--permission-profile", ":workspace", "--"},
	}, {
		name: "pi", configure: piConfig, call: piCall,
		args: []string{"--print", "--mode", "json", "--model", "bench/model", prompt},
		env:  []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"},
	}, {
		name: "Kilo", native: "@kilocode/cli-linux-*64/bin/kilo", sandboxed: true, args: kiloArgs, configure: kiloConfig, call: kiloCall,
		// Without these it would spend its time waiting for hosts that it cannot reach.
		env: strings.Fields(`KILO_DISABLE_MODELS_FETCH=1 KILO_DISABLE_AUTOUPDATE=1 KILO_DISABLE_LSP_DOWNLOAD=1 KILO_DISABLE_SHARE=1
			KILO_DISABLE_SESSION_INGEST=1 KILO_DISABLE_PRESENCE=1 KILO_TELEMETRY_LEVEL=off npm_config_offline=true`),
	}}
}

func agentNamed(name string) (agent, error) {
	all := agents()
	if i := slices.IndexFunc(all, func(a agent) bool { return strings.EqualFold(a.name, name) }); i >= 0 {
		return all[i], nil
	}
	return agent{}, fmt.Errorf("%q is no agent; choose from kilogo, codex, pi and kilo", name)
}

// find returns the program that named gives, or else the one in a node_modules folder, or else on PATH.
func (a agent) find(named, modules string) (string, error) {
	if named != "" {
		return lookPath(named)
	}
	command := strings.ToLower(a.name)
	if modules != "" {
		if native := a.nativeIn(modules); native != "" {
			return lookPath(native)
		}
		if path, err := lookPath(filepath.Join(modules, ".bin", command)); err == nil {
			return path, nil
		}
	}
	path, err := lookPath(command)
	if err != nil {
		return "", err
	}
	launcher, _ := filepath.EvalSymlinks(path)
	for dir := filepath.Dir(launcher); strings.Contains(dir, "node_modules"); dir = filepath.Dir(dir) {
		if native := a.nativeIn(dir) + a.nativeIn(filepath.Join(dir, "node_modules")); native != "" {
			return native, nil
		}
	}
	return path, nil
}

func (a agent) nativeIn(modules string) string {
	if found, _ := filepath.Glob(filepath.Join(modules, a.native)); a.native != "" && len(found) > 0 {
		return found[0]
	}
	return ""
}

func lookPath(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// environment inherits nothing but PATH, so that no agent can find a real key.
func (a agent) environment(home string) []string {
	shell, _ := exec.LookPath("bash")
	return append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + filepath.Join(home, "tmp"),
		"SHELL=" + shell, "LANG=C.UTF-8", "DO_NOT_TRACK=1",
	}, a.env...)
}

type object = map[string]any

func use(tool string, args object) llmtest.Step {
	encoded, _ := json.Marshal(args) // strings always encode
	return llmtest.Use(tool, string(encoded))
}

func kiloConfig(url string) (path, content string) {
	return ".config/kilo/kilo.json", fmt.Sprintf(`{
  "model": "bench/model", "enabled_providers": ["bench"],
  "sandbox": {"enabled": true}, "permission": {"bash": "allow"},
  "provider": {"bench": {
    "npm": "@ai-sdk/openai-compatible", "options": {"baseURL": %q, "apiKey": "dummy-key"},
    "models": {"model": {"tool_call": true, "limit": {"context": %d, "output": 32000}}}
  }}
}`, url, window)
}

func kiloCall(a action) llmtest.Step {
	switch {
	case a.command != "":
		return use("bash", object{"command": a.command, "description": "A step"})
	case a.old == "":
		return use("read", object{"filePath": a.path})
	}
	return use("edit", object{"filePath": a.path, "oldString": a.old, "newString": a.new})
}

// codexConfig names a model that Codex knows, which gets its usual prompt and tools.
func codexConfig(url string) (path, content string) {
	return ".codex/config.toml", fmt.Sprintf(`model = "gpt-5.5"
model_provider = "bench"
model_providers.bench = { name = "bench", base_url = %q, wire_api = "responses" }
model_context_window = %d
sandbox_mode = "workspace-write"
approval_policy = "never"
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }
features = { apps = false, plugins = false }
`, url, window)
}

// codexCall reads with a command, as Codex has no tool for that.
func codexCall(a action) llmtest.Step {
	switch {
	case a.command != "":
		return use("exec_command", object{"cmd": a.command})
	case a.old == "":
		return use("exec_command", object{"cmd": "cat '" + strings.ReplaceAll(a.path, "'", `'\''`) + "'"})
	}
	step := llmtest.Use("apply_patch", fmt.Sprintf("*** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch\n", a.path, a.old, a.new))
	step.Freeform = true
	return step
}

func piConfig(url string) (path, content string) {
	return ".pi/agent/models.json", fmt.Sprintf(`{"providers": {"bench": {
  "api": "openai-completions", "baseUrl": %q, "apiKey": "dummy-key", "models": [{"id": "model", "contextWindow": %d}]
}}}`, url, window)
}

func piCall(a action) llmtest.Step {
	switch {
	case a.command != "":
		return use("bash", object{"command": a.command})
	case a.old == "":
		return use("read", object{"path": a.path})
	}
	return use("edit", object{"path": a.path, "edits": []object{{"oldText": a.old, "newText": a.new}}})
}
