// Package keys maps key presses to actions. Actions and keys are named as in Kilo's tui.json.
package keys

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// Action is something that a key does.
type Action string

// The actions that are not a slash command or an editing step.
const (
	Leader       Action = "leader"
	Exit         Action = "app_exit"
	Suspend      Action = "terminal_suspend"
	Interrupt    Action = "session_interrupt"
	Submit       Action = "input_submit"
	Queue        Action = "input_queue"
	Newline      Action = "input_newline"
	Clear        Action = "input_clear"
	Paste        Action = "input_paste"
	Previous     Action = "history_previous"
	Next         Action = "history_next"
	NextAgent    Action = "agent_cycle"
	LastAgent    Action = "agent_cycle_reverse"
	NextVariant  Action = "variant_cycle"
	ListCommands Action = "command_list"
)

// The editing steps.
const (
	Left            Action = "input_move_left"
	Right           Action = "input_move_right"
	Up              Action = "input_move_up"
	Down            Action = "input_move_down"
	WordLeft        Action = "input_word_backward"
	WordRight       Action = "input_word_forward"
	LineStart       Action = "input_line_home"
	LineEnd         Action = "input_line_end"
	TextStart       Action = "input_buffer_home"
	TextEnd         Action = "input_buffer_end"
	Backspace       Action = "input_backspace"
	Delete          Action = "input_delete"
	DeleteWordLeft  Action = "input_delete_word_backward"
	DeleteWordRight Action = "input_delete_word_forward"
	DeleteToStart   Action = "input_delete_to_line_start"
	DeleteToEnd     Action = "input_delete_to_line_end"
	Yank            Action = "input_yank"
	Undo            Action = "input_undo"
	Redo            Action = "input_redo"
)

// Led is put before a key that follows the leader.
const Led = "<leader>"

func defaults() map[Action]string {
	return map[Action]string{
		Leader: "ctrl+x", Exit: "ctrl+c,ctrl+d,<leader>q", Suspend: "ctrl+z", Interrupt: "esc",
		Submit: "enter", Queue: "tab", Newline: "ctrl+j,shift+enter,alt+enter,ctrl+enter", Clear: "ctrl+c", Paste: "ctrl+v",
		Previous: "up", Next: "down", NextAgent: "tab", LastAgent: "shift+tab", NextVariant: "ctrl+t", ListCommands: "ctrl+p",

		Left: "left,ctrl+b", Right: "right,ctrl+f", Up: "up", Down: "down",
		WordLeft: "alt+b,alt+left,ctrl+left", WordRight: "alt+f,alt+right,ctrl+right",
		LineStart: "ctrl+a,home", LineEnd: "ctrl+e,end", TextStart: "ctrl+home", TextEnd: "ctrl+end",
		Backspace: "backspace,shift+backspace,ctrl+h", Delete: "delete,ctrl+d",
		DeleteWordLeft: "ctrl+w,alt+backspace,ctrl+backspace", DeleteWordRight: "alt+d,alt+delete,ctrl+delete",
		DeleteToStart: "ctrl+u", DeleteToEnd: "ctrl+k", Yank: "ctrl+y", Undo: "ctrl+_,ctrl+-", Redo: "alt+_,ctrl+.",
	}
}

// Map holds each action's keys.
type Map map[Action][]string

// New returns the default keys and those of commands, changed by the user's. A value lists keys
// between commas, or is "none". Kilo's actions that do not exist here are passed over.
func New(commands map[Action]string, user map[string]string) (m Map, problems []string) {
	all := defaults()
	maps.Copy(all, commands)
	m = Map{}
	for action, list := range all {
		m[action], _ = parse(list) // a test checks ours
	}
	for _, name := range slices.Sorted(maps.Keys(user)) {
		if _, exists := m[Action(name)]; !exists {
			continue
		}
		chosen, err := parse(user[name])
		if err != nil {
			problems = append(problems, fmt.Sprintf("keybinds.%s keeps its default: %v", name, err))
			continue
		}
		// A key that the user gave to this action no longer does what it did by default.
		own, _ := parse(all[Action(name)])
		for other, bound := range m {
			if _, set := user[string(other)]; !set {
				m[other] = slices.DeleteFunc(bound, func(key string) bool { return slices.Contains(chosen, key) && !slices.Contains(own, key) })
			}
		}
		m[Action(name)] = chosen
	}
	return m, problems
}

// Is reports whether key is bound to action.
func (m Map) Is(key string, action Action) bool { return slices.Contains(m[action], key) }

// Name returns the action's first key for a hint, or "" if it has none.
func (m Map) Name(action Action) string {
	if len(m[action]) == 0 {
		return ""
	}
	key, led := strings.CutPrefix(m[action][0], Led)
	if led && action != Leader {
		return m.Name(Leader) + " " + key
	}
	return key
}

func parse(list string) (keys []string, err error) {
	for each := range strings.SplitSeq(strings.ToLower(list), ",") {
		if each = strings.TrimSpace(each); each == "" || each == "none" {
			continue
		}
		bare, led := strings.CutPrefix(each, Led)
		key, err := normalize(strings.TrimSpace(bare))
		if err != nil {
			return nil, err
		}
		if led {
			key = Led + key
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func unaliased(name string) string {
	for _, pair := range [...][2]string{
		{"return", "enter"}, {"escape", "esc"}, {"pageup", "pgup"}, {"pagedown", "pgdown"}, {"del", "delete"},
		{"meta", "alt"}, {"option", "alt"}, {"cmd", "super"}, {"control", "ctrl"},
	} {
		if name == pair[0] {
			return pair[1]
		}
	}
	return name
}

// normalize spells a key as Bubble Tea reports it.
func normalize(key string) (string, error) {
	order := []string{"ctrl", "alt", "shift", "super"}
	parts := strings.Split(key, "+")
	for i, part := range parts {
		parts[i] = unaliased(part)
	}
	modifiers, name := parts[:len(parts)-1], parts[len(parts)-1]
	named := []string{"enter", "esc", "tab", "space", "backspace", "delete", "insert", "up", "down", "left", "right", "home", "end", "pgup", "pgdown"}
	function := len(name) > 1 && name[0] == 'f' && strings.Trim(name[1:], "0123456789") == ""
	if utf8.RuneCountInString(name) != 1 && !function && !slices.Contains(named, name) ||
		slices.ContainsFunc(modifiers, func(modifier string) bool { return !slices.Contains(order, modifier) }) {
		return "", fmt.Errorf(`%q is not a key; write one such as "ctrl+g", "alt+return" or "<leader>n"`, key)
	}
	slices.SortFunc(modifiers, func(a, b string) int { return slices.Index(order, a) - slices.Index(order, b) })
	return strings.Join(parts, "+"), nil
}
