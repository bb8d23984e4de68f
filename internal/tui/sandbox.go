package tui

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/style"
)

const maxSandboxEvents = 6

// watchSandbox starts the session's sandbox, so that the status line can say what holds.
func (a *app) watchSandbox() {
	id := a.session.ID
	a.background(func() func() {
		state, _ := a.bench.Sandbox(id) // only its log can fail, which /sandbox reports
		return func() {
			if id != a.session.ID {
				return
			}
			if state.Problem != "" && state.Problem != a.sandbox.Problem {
				a.log.Warn(state.Problem)
			}
			a.sandbox = state
		}
	})
}

// showSandbox also takes a change at once, as in "/sandbox host example.org".
func (a *app) showSandbox(arguments string) {
	if kind, target, _ := strings.Cut(arguments, " "); kind != "" {
		a.widen(kind, strings.TrimSpace(target))
		return
	}
	id := a.session.ID
	fetch(a, func() (api.Sandbox, error) { return a.bench.Sandbox(id) }, func(state api.Sandbox) {
		if a.sandbox = state; state.Mode == "off" || state.Problem != "" {
			a.log.Warn(cmp.Or(state.Problem, i18n.T("The sandbox is off: commands can do all that you can.")))
			return
		}
		ask := func(kind, title, example string) func() {
			return func() {
				a.dialog = &dialog.Input{Title: title, Hint: example, Accept: func(target string) { a.widen(kind, target) }}
			}
		}
		a.dialog = (&dialog.List{
			Title: i18n.T("Sandbox"), Hint: i18n.T("a change lasts for this session · esc closes"),
			Body: func(width int) []style.Row { return a.table(width, a.describeSandbox(state)) },
		}).Fill([]dialog.Item{
			{Label: i18n.T("Allow a host"), Pick: ask("host", i18n.T("Host that commands may reach"), i18n.T("example.org, *.example.org or localhost:5432"))},
			{Label: i18n.T("Allow reading a path"), Pick: ask("read", i18n.T("Path that the agent may read"), i18n.T("a file or folder"))},
			{Label: i18n.T("Allow writing a path"), Pick: ask("write", i18n.T("Path that the agent may change"), i18n.T("a file or folder"))},
			{Label: i18n.T("Forward a port"), Pick: ask("forward", i18n.T("Port in the sandbox to open in your browser"), "3000")},
		}, 0)
	})
}

func (a *app) describeSandbox(state api.Sandbox) [][2]string {
	list := func(entries []string, separator string) string {
		return cmp.Or(strings.Join(entries, separator), i18n.T("none"))
	}
	var forwards, events []string
	for _, port := range slices.Sorted(maps.Keys(state.Forwards)) {
		forwards = append(forwards, i18n.T("{port} at {address}", "port", port, "address", state.Forwards[port]))
	}
	for _, event := range state.Log[max(len(state.Log)-maxSandboxEvents, 0):] {
		events = append(events, strings.TrimSpace(event.Kind+" "+a.log.Relative(event.Target)+" "+event.Detail))
	}
	others := map[string]string{"ask": i18n.T("you are asked about other hosts"), "deny": i18n.T("other hosts are refused"), "allow": i18n.T("any host is allowed")}
	return [][2]string{
		{i18n.T("Mode"), state.Mode}, {i18n.T("Network"), cmp.Or(others[state.Network], state.Network)}, {i18n.T("Hosts"), list(state.Hosts, ", ")},
		{i18n.T("Writable"), list(state.Writable, ", ")}, {i18n.T("Readable"), list(foldSystemPaths(state.Readable), ", ")},
		{i18n.T("Ports"), list(forwards, "\n")}, {i18n.T("Lately"), list(events, "\n")},
	}
}

// foldSystemPaths counts the system's dozens of small files, which would bury all else.
func foldSystemPaths(paths []string) []string {
	paths = slices.Clone(paths)
	for _, folder := range []string{"/etc/", "/sys/"} {
		inside := func(path string) bool { return strings.HasPrefix(path, folder) }
		if rest := slices.DeleteFunc(slices.Clone(paths), inside); len(paths)-len(rest) > 1 {
			paths = slices.Concat(rest, []string{i18n.T("{count} paths in {folder}", "count", len(paths)-len(rest), "folder", folder)})
		}
	}
	return paths
}

func (a *app) widen(kind, target string) {
	id := a.session.ID
	port, notNumber := strconv.ParseUint(target, 10, 16)
	switch {
	case kind == "forward" && notNumber == nil && port > 0:
		fetch(a, func() (string, error) { return a.bench.Forward(id, int(port)) }, func(address string) {
			a.log.Note(i18n.T("Port {port} is at {address}", "port", port, "address", address))
		})
	case slices.Contains([]string{"host", "read", "write"}, kind) && target != "":
		a.perform(func() error { return a.bench.Grant(id, kind, target) }, func() { a.log.Note(i18n.T("Granted for this session: {access}", "access", kind+" "+target)) })
	default:
		a.log.Fail(errors.New(i18n.T("write /sandbox host HOST, /sandbox read PATH, /sandbox write PATH or /sandbox forward PORT (1 to 65535)")))
	}
}
