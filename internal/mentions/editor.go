package mentions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/workspace"
)

const (
	maxListed         = 20
	maxSelectionBytes = 64 << 10
	maxProblems       = 100
	maxProblemBytes   = 500
	maxTerminalBytes  = 16 << 10
)

// Editor words what the user's editor has sent, leaving out the files that agents may not see.
type Editor struct {
	Context   *api.EditorContext // nil if there is no editor
	Workspace *workspace.Dir
	Mask      func(string) string
	Warn      func(string)
}

// Describe returns what the user has open and selected, or "".
func (e Editor) Describe() (string, error) {
	if e.Context == nil {
		return "", nil
	}
	screen, err := e.Workspace.Screen()
	if err != nil {
		return "", err
	}
	var lines []string
	listed := map[string]bool{}
	list := func(label string, paths ...string) {
		var names []string
		for _, path := range paths {
			if name, shown := screen.Shows(path); shown && path != "" && !listed[name] && len(listed) < maxListed {
				listed[name], names = true, append(names, fmt.Sprintf("%q", name))
			}
		}
		if names != nil {
			lines = append(lines, label+strings.Join(names, ", "))
		}
	}
	list("The active file in the user's editor: ", e.Context.ActiveFile)
	list("Visible in the editor: ", e.Context.VisibleFiles...)
	list("Open in other tabs: ", e.Context.OpenTabs...)
	selected, err := e.selections(screen)
	if err != nil {
		return "", err
	}
	return e.Mask(strings.Join(append(lines, selected...), "\n")), nil
}

func (e Editor) selections(screen *workspace.Screen) (lines []string, err error) {
	var within []api.Problem
	if all := len(e.Context.Selections); all > maxListed {
		e.Warn(fmt.Sprintf("only the first %d of %d selections are attached; select fewer, longer passages", maxListed, all))
	}
	for _, s := range e.Context.Selections[:min(len(e.Context.Selections), maxListed)] {
		name, shown := screen.Shows(s.Path)
		if !shown {
			e.Warn(fmt.Sprintf("the selection in %.200s is not attached: that file is outside the workspace, or kept from agents", e.Workspace.Name(s.Path)))
			continue
		}
		text := clip.Ends(e.Mask(strings.ReplaceAll(s.Text, "\r\n", "\n")), maxSelectionBytes)
		lines = append(lines, fmt.Sprintf("<selection path=%q lines=\"%d-%d\">\n%s\n</selection>", name, s.StartLine, s.EndLine, text))
		for _, p := range e.Context.Problems {
			if p.Path == s.Path && s.StartLine <= p.Line && p.Line <= s.EndLine {
				within = append(within, p)
			}
		}
	}
	switch action := e.Context.Action; {
	case action == "":
	case lines == nil:
		return nil, fmt.Errorf("there is nothing to %s; select code in a file of the workspace that agents may read", action)
	case action == "explain":
		lines = append(lines, "Explain what the selected code does and how it fits in, and point out what may surprise a reader. Change no file.")
	case action == "fix":
		lines = append(lines, "Find what is wrong with the selected code, and fix the cause with the smallest edit.", e.listProblems(screen, within))
	default:
		lines = append(lines, "Make the selected code clearer, and simpler or faster where that is safe, with the same behavior.")
	}
	return lines, nil
}

func (e Editor) hasProblems() bool { return e.Context != nil && e.Context.Problems != nil }

func (e Editor) problems() (string, error) {
	screen, err := e.Workspace.Screen()
	if err != nil {
		return "", err
	}
	return e.listProblems(screen, e.Context.Problems), nil
}

// listProblems puts the gravest first, since a long list is cut.
func (e Editor) listProblems(screen *workspace.Screen, problems []api.Problem) string {
	rank := func(p api.Problem) int { return slices.Index([]string{"error", "warning", "info", "hint"}, p.Severity) }
	var lines []string
	for i, p := range slices.SortedStableFunc(slices.Values(problems), func(a, b api.Problem) int { return rank(a) - rank(b) }) {
		if len(lines) == maxProblems {
			lines = append(lines, fmt.Sprintf("and up to %d more", len(problems)-i))
			break
		}
		if name, shown := screen.Shows(p.Path); shown {
			message := strings.Join(strings.Fields(e.Mask(p.Source+" "+p.Severity+": "+p.Message)), " ")
			lines = append(lines, fmt.Sprintf("%s:%d: %s", name, p.Line, clip.Line(message, 0, maxProblemBytes)))
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "The editor reports no problems.")
}

func (e Editor) terminal() (string, error) {
	if e.Context == nil {
		return "", errors.New("only an editor knows that; paste the text instead")
	}
	text := strings.TrimSpace(e.Mask(ansi.Strip(strings.ReplaceAll(e.Context.Terminal, "\r\n", "\n"))))
	if text == "" {
		return "", errors.New("the editor sent no terminal text; run the command again there, or paste the text")
	}
	return fmt.Sprintf("The end of the user's terminal (%.80s):\n%s", cmp.Or(e.Context.Shell, "shell unknown"), clip.Ends(text, maxTerminalBytes)), nil
}
