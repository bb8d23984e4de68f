package tui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/clipboard"
	"kilogo/internal/tui/composer"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/style"
	"kilogo/internal/tui/transcript"
)

const (
	maxListedSessions  = 1000
	maxHistorySessions = 20
	maxPagedMessages   = 500
)

// opened is a session that is ready for prompts.
type opened struct {
	session  api.Session
	messages []api.Message
}

func (a *app) open(target api.Target) (result opened, err error) {
	if result.session, err = a.bench.Open(target); err == nil {
		_, result.messages, err = a.bench.Messages(result.session.ID)
	}
	return result, err
}

// enter makes a session the current one, and shows its end.
func (a *app) enter(next opened) {
	a.session, a.ours[next.session.ID] = next.session, true
	a.log.Count(next.messages)
	hidden := max(len(next.messages)-a.options.Replay, 0)
	if hidden > 0 {
		a.log.Note(i18n.Count(hidden, "{count} earlier message; /transcript shows more.", "{count} earlier messages; /transcript shows more."))
	}
	a.log.Replay(next.messages[hidden:])
}

// switchTo leaves the current session for another, and starts the prompt with draft.
func (a *app) switchTo(target api.Target, draft string) {
	previous := a.session.ID
	chore(a, i18n.T("Opening the session"), func() (opened, error) { return a.open(target) }, func(next opened) {
		if next.session.ID == previous {
			return
		}
		a.perform(func() error { return a.bench.Release(previous) }, func() {})
		title := cmp.Or(next.session.Title, i18n.T("New session"))
		if target.Fork {
			title = i18n.T("A copy of the session: {title}", "title", title)
		} else if target.SessionID != "" {
			a.choice = api.Prompt{} // it goes on with its own agent and model
		}
		a.log.Add((a.env.Theme.Faint.Paint("── ") + a.env.Theme.Bold.Paint(title)).Cut(a.env.Width))
		a.enter(next)
		a.watchSandbox()
		if draft != "" {
			a.prompt.Restore(composer.Message{Text: draft})
		}
	})
}

// fork goes on in a copy that ends before the given message, or is whole.
func (a *app) fork(beforeID, draft string) {
	if a.log.Request.ID == "" {
		a.log.Fail(errors.New(i18n.T("there is no conversation to copy yet")))
		return
	}
	a.switchTo(api.Target{SessionID: a.session.ID, Fork: true, ForkBefore: beforeID, Title: a.session.Title + " (fork)"}, draft)
}

func age(when int64) string {
	switch since := time.Since(time.UnixMilli(when)); {
	case since < time.Minute:
		return i18n.T("just now")
	case since < time.Hour:
		return i18n.T("{count} min ago", "count", int(since.Minutes()))
	case since < 24*time.Hour:
		return i18n.T("{count} h ago", "count", int(since.Hours()))
	}
	return time.UnixMilli(when).Format(time.DateOnly)
}

// pickSession lists this project's sessions, or those in which words were said.
func (a *app) pickSession(words string) {
	list := &dialog.List{Title: strings.TrimSpace(i18n.T("Sessions") + " " + words), Search: true, Hint: i18n.T("enter opens · ctrl+d deletes · esc closes")}
	get := func() ([]api.Session, error) {
		return a.bench.Sessions(api.SessionQuery{Search: words, Limit: maxListedSessions + 1})
	}
	fill(a, list, i18n.T("There are none."), get, func(sessions []api.Session) (items []dialog.Item, _ int) {
		if len(sessions) > maxListedSessions {
			sessions = sessions[:maxListedSessions]
			a.log.Note(i18n.T("Only the latest {count} sessions are listed; words after /sessions search all of them.", "count", maxListedSessions))
		}
		for _, each := range sessions {
			item := dialog.Item{
				Label: cmp.Or(each.Title, each.ID), Detail: age(each.Time.Updated),
				Pick: func() { a.switchTo(api.Target{SessionID: each.ID}, "") },
				Keys: map[string]func(){"ctrl+d": func() { a.deleteSession(each, func() { a.pickSession(words) }) }},
			}
			if each.ID == a.session.ID {
				item.Detail += " · " + i18n.T("current")
			}
			items = append(items, item)
		}
		return items, 0
	})
}

func (a *app) deleteSession(session api.Session, back func()) {
	if session.ID == a.session.ID {
		a.log.Fail(errors.New(i18n.T("that is the current session; leave it first, with /new")))
		return
	}
	remove := func() { a.perform(func() error { return a.bench.Delete(session.ID) }, back) }
	a.dialog = (&dialog.List{Title: i18n.T("Delete {title} for good?", "title", fmt.Sprintf("%q", session.Title)), Cancel: back}).Fill([]dialog.Item{
		{Label: i18n.T("Keep it"), Pick: back}, {Label: i18n.T("Delete it"), Detail: i18n.T("its turns can then no longer be undone"), Pick: remove},
	}, 0)
}

func (a *app) rename(title string) {
	id := a.session.ID
	if title != "" {
		a.perform(func() error { return a.bench.Rename(id, title) }, func() { a.log.Note(i18n.T("This session is now called {title}", "title", title)) })
		return
	}
	input := &dialog.Input{Title: i18n.T("Title"), Accept: a.rename}
	input.Field.Set(a.session.Title)
	a.dialog = input
}

func (a *app) showTranscript(string) {
	id := a.session.ID
	get := func() ([]api.Message, error) {
		_, messages, err := a.bench.Messages(id)
		return messages, err
	}
	fetch(a, get, func(messages []api.Message) {
		a.page(&dialog.Pager{Title: i18n.T("Transcript"), AtEnd: true, Content: func(width int) []style.Row {
			whole := transcript.Transcript{Look: a.log.Look}
			whole.Width, whole.Expanded, whole.Thinking = width, true, true
			hidden := max(len(messages)-maxPagedMessages, 0)
			if hidden > 0 {
				whole.Note(i18n.Count(hidden, "{count} earlier message; /export saves them all.", "{count} earlier messages; /export saves them all."))
			}
			whole.Replay(messages[hidden:])
			return whole.Take()
		}})
	})
}

// olderRequests returns a function that reads the user's messages from one more session each time.
func (a *app) olderRequests() func() ([]string, bool) {
	var remaining []api.Session
	listed := false
	return func() (texts []string, more bool) {
		var err error
		if !listed {
			remaining, err = a.bench.Sessions(api.SessionQuery{Limit: maxHistorySessions})
			listed = true
		}
		var messages []api.Message
		if len(remaining) > 0 {
			_, messages, err = a.bench.Messages(remaining[0].ID)
			remaining = remaining[1:]
		}
		if err != nil {
			a.log.Warn(i18n.T("some earlier messages cannot be read: {error}", "error", err))
		}
		for _, message := range slices.Backward(messages) {
			if message.Info.Role == api.User && message.Text() != "" {
				texts = append(texts, message.Text())
			}
		}
		return texts, len(remaining) > 0
	}
}

func (a *app) searchHistory(string) {
	var items []dialog.Item
	for _, text := range a.prompt.History.All() {
		items = append(items, dialog.Item{Label: oneLine(text), Pick: func() { a.prompt.Restore(composer.Message{Text: text}) }})
	}
	a.dialog = (&dialog.List{Title: i18n.T("Earlier messages"), Search: true, Empty: i18n.T("There are none.")}).Fill(items, 0)
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(fmt.Sprintf("%.500s", text)), " ")
}

func (a *app) copyReply(string) {
	reply := a.log.Reply
	if reply == "" {
		a.log.Fail(errors.New(i18n.T("there is no reply to copy yet")))
		return
	}
	outside := a.outside()
	fetch(a, func() (bool, error) { return clipboard.Copy(outside, reply), nil }, func(copied bool) {
		if copied {
			a.log.Note(i18n.T("Copied the last reply."))
			return
		}
		a.screen.Copy(reply)
		a.log.Note(i18n.T("Sent the last reply to your terminal's clipboard. In tmux, that needs set-clipboard on."))
	})
}

// export never replaces a file, nor follows a link that a command may have left in its place.
func (a *app) export(name string) {
	if a.options.Export == nil || a.log.Request.ID == "" {
		a.log.Fail(errors.New(i18n.T("there is no conversation here to export")))
		return
	}
	id, path := a.session.ID, cmp.Or(name, a.session.ID+".md")
	if !filepath.IsAbs(path) {
		path = filepath.Join(a.project.Directory, path)
	}
	a.perform(func() error {
		document, err := a.options.Export(id)
		if err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return errors.New(i18n.T("{error}; name another file, as in /export notes.md", "error", err))
		}
		_, err = file.WriteString(document)
		return errors.Join(err, file.Close())
	}, func() {
		a.log.Note(i18n.T("Saved {path}. Known secrets are masked; read it before you pass it on.", "path", a.log.Relative(path)))
	})
}
