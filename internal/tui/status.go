package tui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kilogo/internal/i18n"
	"kilogo/internal/tui/keys"
	"kilogo/internal/tui/style"
)

func (a *app) agent() string {
	return cmp.Or(a.choice.Agent, a.log.Request.Standing().Agent, a.project.Agent)
}

func (a *app) agentModel(name string) string {
	if i := agentPosition(a.project.Agents, name); i >= 0 {
		return a.project.Agents[i].Model
	}
	return ""
}

// modelRef returns the model and variant that the next turn will use, as far as is known.
func (a *app) modelRef() (ref, variant string) {
	last := a.log.Request.Standing()
	if ref = cmp.Or(a.choice.Model, a.agentModel(a.agent())); ref != "" {
		return ref, a.choice.Variant
	}
	if last.Model != nil && last.Model.ModelID != "" && a.agentModel(last.Agent) == "" {
		return last.Model.ProviderID + "/" + last.Model.ModelID, cmp.Or(a.choice.Variant, last.Model.Variant)
	}
	return a.project.Model, a.choice.Variant
}

func (a *app) placeholder() string {
	if a.turn.cancel != nil {
		return i18n.T("{send} steers the agent, {queue} queues for later", "send", a.env.Keys.Name(keys.Submit), "queue", a.env.Keys.Name(keys.Queue))
	}
	return i18n.T("Ask anything · / commands · @ files · ! shell")
}

// progressRows say what the agent is doing, and what waits for it.
func (a *app) progressRows() []style.Row {
	if a.turn.label == "" {
		return nil
	}
	theme, elapsed, label := a.env.Theme, time.Since(a.turn.started), a.turn.label
	if label == working {
		label = a.log.Activity()
	}
	if len(a.asks) > 0 {
		label = i18n.T("Needs you, once you stop typing")
	}
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇") // nine, so that a tick of a second turns it too
	hint := " " + elapsed.Truncate(time.Second).String()
	if a.turn.label == working {
		hint += " · " + i18n.T("{key} interrupts", "key", a.env.Keys.Name(keys.Interrupt))
	}
	spinner := theme.Accent.Paint(string(frames[int(elapsed/spinTime)%len(frames)]))
	row := spinner + " " + style.None.Paint(label).Cut(a.env.Width-2-style.None.Paint(hint).Width()) + theme.Faint.Paint(hint)
	return append([]style.Row{"", row}, a.waitingRows()...)
}

func (a *app) waitingRows() (rows []style.Row) {
	theme := a.env.Theme
	if retry := a.turn.retry; retry != nil {
		text := i18n.T("trying again (attempt {attempt})", "attempt", retry.Attempt)
		if wait := time.Until(a.turn.retryAt).Round(time.Second); wait > 0 && !a.env.Plain {
			text = i18n.T("trying again in {time} (attempt {attempt})", "time", wait, "attempt", retry.Attempt)
		}
		rows = style.Hang("  ", theme.Caution.Wrap(fmt.Sprintf("%.300s; %s", retry.Error.Error(), text), a.env.Width-2))
	}
	waits := func(label, text string) {
		first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		rows = append(rows, "  "+theme.Faint.Paint(fmt.Sprintf("%s: %.400s", label, first)))
	}
	for _, text := range a.turn.steering {
		waits(i18n.T("For the next step"), text)
	}
	for _, each := range a.turn.queue {
		waits(i18n.T("Queued"), each.Typed)
	}
	return rows
}

func shortCount(n int) string {
	switch {
	case n >= 1_000_000:
		return strings.Replace(fmt.Sprintf("%.1fM", float64(n)/1e6), ".0", "", 1)
	case n >= 1000:
		return fmt.Sprintf("%dk", (n+500)/1000)
	}
	return fmt.Sprint(n)
}

func dollars(cost float64) string {
	if cost > 0 && cost < 0.1 {
		return fmt.Sprintf("$%.3f", cost)
	}
	return fmt.Sprintf("$%.2f", cost)
}

func (a *app) sandboxState() style.Span {
	theme := a.env.Theme
	switch mode := a.sandbox.Mode; {
	case a.sandbox.Problem != "":
		return style.Span{Text: i18n.T("sandbox failed"), Style: theme.Bad}
	case mode == "off":
		return style.Span{Text: i18n.T("NO SANDBOX"), Style: theme.Bad.With(theme.Bold)}
	case mode == "":
		return style.Span{Text: i18n.T("sandbox …"), Style: theme.Faint}
	case mode == "reduced":
		return style.Span{Text: i18n.T("sandbox reduced"), Style: theme.Faint}
	}
	return style.Span{Text: i18n.T("sandbox on"), Style: theme.Faint}
}

func (a *app) statusItems() []style.Span {
	theme, tally := a.env.Theme, a.log.Tally
	ref, variant := a.modelRef()
	items := []style.Span{{Text: a.agent(), Style: theme.Accent}, {Text: strings.TrimSpace(cmp.Or(ref, i18n.T("no model")) + " " + variant), Style: theme.Faint}}
	add := func(look style.Style, text string) { items = append(items, style.Span{Text: text, Style: look}) }
	if window := a.model.Context; window > 0 && a.model.Ref == ref && tally.Context > 0 {
		percent := tally.Context * 100 / window
		add(map[bool]style.Style{false: theme.Faint, true: theme.Caution}[percent >= 80], i18n.T("{number} of {total}", "number", fmt.Sprint(percent, "%"), "total", shortCount(window)))
	} else if tally.Context > 0 {
		add(theme.Faint, i18n.T("{count} tokens", "count", shortCount(tally.Context)))
	}
	if tally.Cost > 0 {
		add(theme.Faint, dollars(tally.Cost))
	}
	if tally.Cached > 0 {
		add(theme.Faint, i18n.T("{percent}% cached", "percent", tally.Cached*100/tally.Input))
	}
	if a.options.Auto {
		add(theme.Caution, "auto-approve")
	}
	return append(items, a.sandboxState())
}

// statusRows take a second row where one is too narrow, so that nothing is left out.
func (a *app) statusRows() []style.Row {
	if a.typing.armed != "" {
		return []style.Row{"  " + a.env.Theme.Caution.Paint(i18n.T("Press {key} again to exit", "key", a.typing.armed))}
	}
	if a.typing.led {
		return style.Hang("  ", a.env.Theme.Faint.Wrap(a.ledKeys(), a.env.Width-2))
	}
	var rows []style.Row
	for _, item := range a.statusItems() {
		painted := item.Style.Paint(item.Text)
		if last := len(rows) - 1; last >= 0 && rows[last].Width()+3+painted.Width() <= a.env.Width {
			rows[last] += a.env.Theme.Faint.Paint(" · ") + painted
		} else {
			rows = append(rows, "  "+painted)
		}
	}
	return rows
}

func (a *app) showStatus(string) {
	tally := a.log.Tally
	ref, variant := a.modelRef()
	context := i18n.T("{count} tokens", "count", tally.Context)
	if a.model.Ref == ref && a.model.Context > 0 {
		context = i18n.T("{count} of {total} tokens", "count", tally.Context, "total", a.model.Context)
	}
	a.log.Add(a.table(a.env.Width, [][2]string{
		{i18n.T("Session"), strings.TrimSpace(a.session.ID + " " + a.session.Title)},
		{i18n.T("Folder"), a.project.Directory},
		{i18n.T("Agent"), a.agent()},
		{i18n.T("Model"), strings.TrimSpace(cmp.Or(ref, i18n.T("no model")) + " " + variant)},
		{i18n.T("Context"), context},
		{i18n.T("Usage"), i18n.T("{input} tokens in ({cached} cached), {output} out, {cost}",
			"input", tally.Input, "cached", tally.Cached, "output", tally.Output, "cost", dollars(tally.Cost))},
		{i18n.T("Sandbox"), cmp.Or(a.sandbox.Problem, a.sandbox.Mode, i18n.T("starting"))},
	})...)
}

// table lays out names with their values beside them.
func (a *app) table(width int, entries [][2]string) (rows []style.Row) {
	column := 0
	for _, entry := range entries {
		column = min(max(column, style.None.Paint(entry[0]).Width()+2), width/2)
	}
	for _, entry := range entries {
		name := "  " + (a.env.Theme.Accent.Paint(entry[0]) + " ").Pad(column)
		rows = append(rows, style.Hang(name, style.None.Wrap(entry[1], width-name.Width()))...)
	}
	return rows
}
