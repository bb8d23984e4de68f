package transcript

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/diffview"
	"kilogo/internal/tui/style"
	"kilogo/internal/tui/syntax"
)

// Proposal shows all that an approval would let happen. Nothing in it is cut short.
func (l Look) Proposal(approval *api.Approval) []style.Row {
	in, width := parseInput(approval.Input), l.Width-2
	var rows []style.Row
	diff := func(diff diffview.Diff) { rows, _ = diff.Rows(l.Theme, width, math.MaxInt) }
	subjects := slices.Clone(approval.Patterns)
	name := approval.Tool
	if inner := parseInput(in.Arguments); name == "call_tool" && in.Name == "background_process" && inner.Command != "" {
		name, in = in.Name, inner
	}
	switch name {
	case "bash", "background_process":
		if in.Command == "" { // a restart, whose command is among the subjects
			break
		}
		rows = style.Hang(l.Theme.Faint.Paint("$ "), syntax.Block(l.Theme, "bash", in.Command, width-2))
		if subjects = slices.DeleteFunc(subjects, func(each string) bool { return each == in.Command }); in.Workdir != "" {
			rows = append(rows, l.Theme.Faint.Wrap(i18n.T("in {folder}", "folder", in.Workdir), width)...)
		}
	case "edit":
		if diff(diffview.Replacement(in.FilePath, in.OldString, in.NewString)); in.ReplaceAll {
			rows = append(rows, l.Theme.Caution.Wrap(i18n.T("Everywhere that it occurs in the file."), width)...)
		}
	case "write":
		diff(diffview.Replacement(in.FilePath, "", in.Content))
		rows = append(rows, l.Theme.Faint.Wrap(i18n.T("This replaces all that the file holds, if it exists."), width)...)
	case "apply_patch":
		diff(diffview.Parse(in.PatchText))
	case "request_access":
		if in.Reason != "" {
			rows = l.Theme.Faint.Wrap(i18n.T("The agent says: {reason}", "reason", in.Reason), width)
		}
	case "", "read":
	default:
		var indented bytes.Buffer
		if json.Indent(&indented, approval.Input, "", "  ") == nil {
			rows = syntax.Block(l.Theme, "json", indented.String(), width)
		}
	}
	var named []style.Row
	for _, subject := range slices.Compact(subjects) {
		if subject != "*" {
			named = append(named, style.Fold([]style.Span{{Text: l.Relative(subject), Style: l.Theme.Caution}}, width)...)
		}
	}
	if in.Command != "" && len(named) > 0 {
		rows = slices.Concat(rows, l.Theme.Faint.Wrap(i18n.T("Approval is needed for:"), width), named)
	} else {
		rows = append(named, rows...)
	}
	if approval.Reason != "" {
		rows = append(rows, l.Theme.Faint.Wrap(i18n.T("Why you are asked: {reason}", "reason", approval.Reason), width)...)
	}
	return style.Hang("  ", rows)
}
