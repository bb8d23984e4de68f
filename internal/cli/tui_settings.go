package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"kilogo/internal/config"
	"kilogo/internal/config/jsonc"
	"kilogo/internal/tui"
	"kilogo/internal/tui/style"
)

// terminalSettings reads the user's tui.json files, Kilo's before kilogo's own. A project's is not
// read: which key approves or sends is not for a repository to say. A fault only costs that setting.
func terminalSettings(dirs config.Dirs, named string) tui.Settings {
	settings := tui.Settings{Keys: map[string]string{}}
	in := func(dir string) []string {
		return []string{filepath.Join(dir, "tui.json"), filepath.Join(dir, "tui.jsonc")}
	}
	for _, path := range append(append(in(dirs.KiloConfig), in(dirs.Config)...), named) {
		data, err := os.ReadFile(path)
		if path == "" || errors.Is(err, fs.ErrNotExist) && path != named {
			continue
		}
		var root *jsonc.Node
		if err == nil {
			root, err = jsonc.Parse(path, data, func(string, jsonc.Pos) {})
		}
		if err != nil {
			settings.Warnings = append(settings.Warnings, fmt.Sprintf("%v; that file is left out", err))
			continue
		}
		applyTerminalSettings(&settings, root)
	}
	return settings
}

func applyTerminalSettings(settings *tui.Settings, root *jsonc.Node) {
	complain := func(node *jsonc.Node, wanted string) {
		settings.Warnings = append(settings.Warnings, fmt.Sprintf("%v: %s", node.Pos, wanted))
	}
	for action, keys := range root.Get("keybinds").Members() {
		settings.Keys[action] = keyList(keys)
	}
	flag := func(name string, set func(bool)) {
		if node := root.Get(name); node.Is(jsonc.Bool) {
			set(node.Text == "true")
		} else if node.Given() {
			complain(node, name+" takes true or false")
		}
	}
	flag("plain", func(on bool) { settings.Plain = on })
	flag("thinking", func(on bool) { settings.Thinking = on })
	flag("bell", func(on bool) { settings.Silent = !on })
	switch node := root.Get("background"); strings.ToLower(node.Str()) {
	case "dark", "light":
		settings.Background = style.Background(strings.ToLower(node.Str()))
	case "auto":
		settings.Background = style.Unknown
	default:
		if node.Given() {
			complain(node, `background takes "dark", "light" or "auto"`)
		}
	}
}

// keyList reads Kilo's forms of a binding: a string, false, an object with a key, or a list of those.
func keyList(node *jsonc.Node) string {
	switch {
	case node.Is(jsonc.Array):
		var keys []string
		for _, item := range node.Items {
			keys = append(keys, keyList(item))
		}
		return strings.Join(keys, ",")
	case node.Get("key").Given():
		return keyList(node.Get("key"))
	case node.Is(jsonc.String):
		return node.Text
	case node.Is(jsonc.Bool) && node.Text == "false":
		return "none"
	}
	return node.String() // it is reported as no key
}
