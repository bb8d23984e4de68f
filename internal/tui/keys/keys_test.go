package keys

import (
	"slices"
	"strings"
	"testing"
)

func TestDefaultsParse(t *testing.T) {
	for action, list := range defaults() {
		if _, err := parse(list); err != nil {
			t.Errorf("%s: %v", action, err)
		}
	}
}

func TestUsersBindings(t *testing.T) {
	m, problems := New(map[Action]string{"session_new": "<leader>n"}, map[string]string{
		"leader": "Ctrl+Space", "input_newline": "return", "input_submit": "Shift+Ctrl+Return, ctrl+k",
		"app_exit": "none", "input_clear": "ctrl+nothing", "sidebar_toggle": "<leader>b",
	})
	for action, want := range map[Action][]string{
		Newline: {"enter"}, Submit: {"ctrl+shift+enter", "ctrl+k"}, Exit: nil, Clear: {"ctrl+c"}, DeleteToEnd: nil,
	} {
		if !slices.Equal(m[action], want) {
			t.Errorf("%s has %q, want %q", action, m[action], want)
		}
	}
	if name := m.Name("session_new"); name != "ctrl+space n" {
		t.Errorf("session_new is %q", name)
	}
	if len(problems) != 1 || !strings.Contains(problems[0], `input_clear keeps its default: "ctrl+nothing" is not a key`) {
		t.Errorf("the problems are %q", problems)
	}
}
