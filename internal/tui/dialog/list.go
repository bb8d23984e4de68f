package dialog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kilogo/internal/i18n"
	"kilogo/internal/tui/editor"
	"kilogo/internal/tui/fuzzy"
	"kilogo/internal/tui/screen"
	"kilogo/internal/tui/style"
)

const maxVisible = 10

// Item is a choice.
type Item struct {
	Label, Detail string
	Pick          func()
	// Keys are further things to do with the item. They close the list, as Pick does.
	Keys map[string]func()
	// Preview is shown below the list while the item is chosen.
	Preview func(width, height int) []style.Row

	checked bool
}

// List lets the user choose. Only enter ever picks, so that no stray letter can.
type List struct {
	Title string
	// Body goes above the items. If the screen cannot hold it, all of it goes to the scrollback.
	Body  func(width int) []style.Row
	Hint  string
	Empty string // shown while there are no items
	// Search has typing narrow the list. Without it the items are numbered, and never cut short.
	Search bool
	// Answer, if set, takes the place of Pick, and lets the user type an answer of their own.
	Answer   func(answers []string)
	Multiple bool // with Answer: space checks items
	Cancel   func()

	items   []Item
	index   fuzzy.Index
	matches []int
	chosen  int // in matches
	field   editor.Editor

	body      []style.Row
	bodyWidth int
}

// Fill sets the items, and chooses the one at position unless the user has begun to search.
func (l *List) Fill(items []Item, position int) *List {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = strings.ReplaceAll(item.Label, "/", " ") + " " + item.Detail
	}
	l.items, l.index = items, fuzzy.New(names)
	if l.match(); l.field.Text() == "" {
		l.chosen = max(min(position, len(items)-1), 0)
	}
	return l
}

func (l *List) match() {
	if l.chosen, l.matches = 0, nil; l.Search && strings.TrimSpace(l.field.Text()) != "" {
		l.matches = l.index.Find(strings.ReplaceAll(l.field.Text(), "/", " "), 200)
		return
	}
	for i := range l.items {
		l.matches = append(l.matches, i)
	}
}

// Takes reports whether the list has a use for a key that types text.
func (l *List) Takes(key Key) bool { return l.Search || l.Answer != nil || l.numbered(key) >= 0 }

func (l *List) numbered(key Key) int {
	if n, err := strconv.Atoi(key.Name); err == nil && !l.Search && l.field.Text() == "" && n <= len(l.items) {
		return n - 1
	}
	return -1
}

// Press implements Dialog.
func (l *List) Press(env Env, key Key) func() {
	item := &Item{}
	if len(l.matches) > 0 {
		item = &l.items[l.matches[l.chosen]]
	}
	step := map[string]int{"up": -1, "ctrl+p": -1, "shift+tab": -1, "down": 1, "ctrl+n": 1, "tab": 1, "pgup": -maxVisible, "pgdown": maxVisible}[key.Name]
	switch count := len(l.matches); {
	case cancels(key):
		return orNothing(l.Cancel)
	case item.Keys[key.Name] != nil:
		return item.Keys[key.Name]
	case key.Name == "enter" && l.Answer != nil:
		return l.answer(item)
	case key.Name == "enter" && count > 0:
		return orNothing(item.Pick)
	case step*step == 1 && count > 0:
		l.chosen = (l.chosen + step + count) % count
	case step != 0:
		l.chosen = max(min(l.chosen+step, count-1), 0)
	case key.Name == "space" && l.Multiple && l.field.Text() == "":
		item.checked = !item.checked
	case l.Answer == nil && l.numbered(key) >= 0:
		l.chosen = l.numbered(key)
	case l.Search || l.Answer != nil:
		before := l.field.Text()
		if typeInto(&l.field, env, key); l.Search && l.field.Text() != before {
			l.match()
		}
		if n := l.typedNumber(); n > 0 {
			l.chosen = n - 1
		}
	}
	return nil
}

// typedNumber returns the item whose number is all of the user's own answer, counted from 1.
func (l *List) typedNumber() int {
	if n, err := strconv.Atoi(l.field.Text()); err == nil && l.Answer != nil && n <= len(l.items) {
		return max(n, 0)
	}
	return 0
}

func (l *List) ownAnswer() string {
	if l.Answer == nil || l.typedNumber() > 0 {
		return ""
	}
	return strings.TrimSpace(l.field.Text())
}

func (l *List) answer(chosen *Item) func() {
	var answers []string
	for _, item := range l.items {
		if item.checked {
			answers = append(answers, item.Label)
		}
	}
	if own := l.ownAnswer(); own != "" {
		answers = append(answers, own)
	} else if chosen.Label != "" && (len(answers) == 0 || l.typedNumber() > 0 && !chosen.checked) {
		answers = append(answers, chosen.Label)
	}
	if len(answers) == 0 {
		return nil
	}
	return func() { l.Answer(answers) }
}

// View implements Dialog.
func (l *List) View(env Env) screen.Frame {
	title, choices, hint := env.Theme.Bold.Wrap(l.Title, env.Width), l.choices(env), env.hint(l.hint())
	frame := screen.Frame{Rows: title}
	if l.Body != nil && l.bodyWidth != env.Width {
		l.body, l.bodyWidth = append(l.Body(env.Width), ""), env.Width
	}
	if l.Body != nil && len(title)+len(l.body)+len(choices)+len(hint)+2 > env.Height {
		frame.Settled = slices.Concat([]style.Row{""}, title, l.body[:len(l.body)-1])
		l.Body, l.body = nil, append(env.hint(i18n.T("(the {count} rows above; scroll up to read them all)", "count", len(l.body)-1)), "")
	}
	frame.Rows = append(frame.Rows, l.body...)
	if l.Search {
		addField(&frame, env, "  ", &l.field, i18n.T("type to search"))
	}
	frame.Rows = append(frame.Rows, choices...)
	if l.Answer != nil {
		chosen, mark := env.Marks()
		if l.ownAnswer() != "" || len(l.items) == 0 {
			mark = chosen
		}
		addField(&frame, env, mark, &l.field, i18n.T("type your own answer"))
	}
	frame.Rows = append(frame.Rows, hint...)
	if len(l.matches) > 0 && !env.Plain {
		if preview := l.items[l.matches[l.chosen]].Preview; preview != nil {
			room := max(env.Height-len(frame.Rows)-2, 0)
			rows := preview(env.Width, room)
			frame.Rows = slices.Concat(frame.Rows, []style.Row{""}, rows[:min(len(rows), room)])
		}
	}
	return frame
}

func (l *List) hint() string {
	parts := []string{cmp.Or(l.Hint, i18n.T("enter chooses · esc closes"))}
	if l.Multiple {
		parts = slices.Insert(parts, 0, i18n.T("space checks"))
	}
	if l.Search && len(l.matches) > maxVisible {
		parts = slices.Insert(parts, 0, i18n.T("{number} of {total}", "number", l.chosen+1, "total", len(l.matches)))
	}
	return strings.Join(parts, " · ")
}

func (l *List) choices(env Env) (rows []style.Row) {
	if len(l.matches) == 0 && l.Answer == nil {
		if len(l.items) > 0 {
			return env.hint(i18n.T("Nothing matches."))
		}
		return env.hint(cmp.Or(l.Empty, i18n.T("Loading…")))
	}
	room := max(min(maxVisible, env.Height-6), 1)
	first := max(min(l.chosen-room/2, len(l.matches)-room), 0)
	var visible []Item
	for i, position := range l.matches[first:min(first+room, len(l.matches))] {
		item := l.items[position]
		if l.Multiple {
			item.Label = map[bool]string{true: "[x] ", false: "[ ] "}[item.checked] + item.Label
		}
		if !l.Search {
			item.Label = fmt.Sprintf("%d. %s", first+i+1, item.Label)
		}
		visible = append(visible, item)
	}
	chosen := l.chosen - first
	if l.ownAnswer() != "" {
		chosen = -1
	}
	return Columns(env, visible, chosen, !l.Search)
}

// Columns lays out items with their details in line. With whole, it wraps them instead of cutting.
func Columns(env Env, items []Item, chosen int, whole bool) (rows []style.Row) {
	column := 0
	for _, item := range items {
		if item.Detail != "" {
			column = max(column, min(style.None.Paint(item.Label).Width(), env.Width*3/5))
		}
	}
	chosenMark, otherMark := env.Marks()
	for i, item := range items {
		mark, look := otherMark, style.None
		if i == chosen {
			mark, look = chosenMark, env.Theme.Accent.With(env.Theme.Bold)
		}
		row := look.Paint(item.Label)
		if item.Detail != "" {
			if !whole {
				row = row.Cut(column)
			}
			row = row.Pad(column) + "  " + env.Theme.Faint.Paint(item.Detail)
		}
		if !whole || row.Width() <= env.Width-2 {
			rows = append(rows, (mark + row).Cut(env.Width))
			continue
		}
		rows = append(rows, style.Hang(mark, look.Wrap(item.Label, env.Width-2))...)
		if item.Detail != "" {
			rows = append(rows, style.Hang("     ", env.Theme.Faint.Wrap(item.Detail, env.Width-5))...)
		}
	}
	return rows
}
