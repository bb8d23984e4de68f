package composer

import (
	"strings"
	"time"

	"kilogo/internal/i18n"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/fuzzy"
	"kilogo/internal/tui/style"
)

const (
	menuRows   = 8
	maxMatches = 60
	// How long a list of files serves. An older one is shown until the next has come.
	filesLife = 10 * time.Second
)

// menu completes the word before the cursor.
type menu struct {
	word     string // that items are for
	items    []dialog.Item
	chosen   int
	closedAt string // the text before the cursor when the user closed the menu

	files  *Files
	wanted time.Time
}

// Files is the workspace's files and folders, ready for completion.
type Files struct {
	names []string
	index fuzzy.Index
}

// Index prepares a list of files, and adds their folders. It takes too long for the loop.
func Index(names []string) *Files {
	seen := map[string]bool{}
	for _, name := range names {
		for end := strings.LastIndexByte(name, '/'); end > 0 && !seen[name[:end+1]]; end = strings.LastIndexByte(name[:end], '/') {
			seen[name[:end+1]] = true
			names = append(names, name[:end+1])
		}
	}
	return &Files{names, fuzzy.New(names)}
}

// SetFiles gives "@" its files.
func (c *Composer) SetFiles(files *Files) {
	if c.menu.files = files; c.menu.chosen == 0 { // a list that the user is moving in stays
		c.menu.word = ""
	}
}

// wordToComplete returns the "/command" or "@file" that the cursor ends, if any.
func (c *Composer) wordToComplete() string {
	before := c.Field.Before()
	word := before[strings.LastIndexAny(before, " \t\n")+1:]
	isCommand := word == c.Field.Text() && strings.LastIndexByte(word, '/') == 0
	if before == c.menu.closedAt || len(word) > 200 || !isCommand && !strings.HasPrefix(word, "@") {
		return ""
	}
	return word
}

func (c *Composer) refresh() {
	m, word := &c.menu, c.wordToComplete()
	if c.Field.Before() != m.closedAt {
		m.closedAt = ""
	}
	if word == m.word {
		return
	}
	if !strings.HasPrefix(m.word, "@") && strings.HasPrefix(word, "@") && time.Since(m.wanted) > filesLife {
		m.wanted = time.Now()
		c.WantFiles()
	}
	switch m.word, m.items, m.chosen = word, nil, 0; {
	case strings.HasPrefix(word, "/"):
		commands := c.Commands()
		names := make([]string, len(commands))
		for i, command := range commands {
			names[i] = command.Label[1:]
		}
		for _, position := range fuzzy.New(names).Find(word[1:], maxMatches) {
			m.items = append(m.items, commands[position])
		}
	case word != "" && m.files != nil:
		for _, position := range m.files.index.Find(word[1:], maxMatches) {
			m.items = append(m.items, dialog.Item{Label: m.files.names[position]})
		}
	}
}

// Complete gives a key to the menu, if that is open. sends says that a command was chosen to be run.
func (c *Composer) Complete(key dialog.Key) (used, sends bool) {
	m := &c.menu
	if c.refresh(); len(m.items) == 0 {
		return m.word != "" && key.Name == "tab", false // it was meant to complete
	}
	switch key.Name {
	case "up", "ctrl+p":
		m.chosen = (m.chosen + len(m.items) - 1) % len(m.items)
	case "down", "ctrl+n":
		m.chosen = (m.chosen + 1) % len(m.items)
	case "esc":
		m.closedAt = c.Field.Before()
	case "tab", "enter":
		completed, isCommand := m.items[m.chosen].Label, m.word[0] == '/'
		if !isCommand {
			completed = mention(completed)
		}
		if key.Name == "enter" && (completed == m.word || isCommand && m.chosen == 0 && c.Reserved(m.word[1:])) {
			return false, false
		}
		if key.Name == "enter" || !strings.HasSuffix(completed, "/") { // tab goes on into a folder
			completed += " "
		}
		c.Field.ReplaceBefore(len(m.word), completed)
		// Letters that are only scattered over a command's name may be a slip, or meant for another.
		return true, isCommand && key.Name == "enter" && (strings.HasPrefix(completed, m.word) || m.chosen > 0)
	default:
		return false, false
	}
	return true, false
}

func mention(path string) string {
	if strings.ContainsAny(path, " \t") {
		return `@"` + path + `"`
	}
	return "@" + path
}

func (c *Composer) menuRows(env dialog.Env) []style.Row {
	m := &c.menu
	if c.refresh(); strings.HasPrefix(m.word, "@") && m.files == nil {
		return []style.Row{"  " + env.Theme.Faint.Paint(i18n.T("Listing files…"))}
	}
	room := max(min(menuRows, env.Height-8), 1)
	first := max(min(m.chosen-room/2, len(m.items)-room), 0)
	visible := append([]dialog.Item(nil), m.items[first:min(first+room, len(m.items))]...)
	for i, item := range visible {
		if runes := []rune(item.Label); item.Detail == "" && len(runes) > env.Width-4 { // a path's end says the most
			visible[i].Label = "…" + string(runes[len(runes)-max(env.Width-5, 1):])
		}
	}
	env.Width -= 2
	return style.Hang("  ", dialog.Columns(env, visible, m.chosen-first, false))
}
