package tui

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/programs"
	"kilogo/internal/tui/clipboard"
	"kilogo/internal/tui/composer"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/keys"
)

const (
	// A request for approval waits until the user has not typed for this long, so that an enter
	// meant for their message cannot approve it.
	typingPause = time.Second
	// With a draft in the prompt, a key this soon after a request appears was meant for the draft.
	reactionTime = 600 * time.Millisecond
	// No person presses a key this soon after enter. It is a paste that the terminal did not mark.
	pasteGap = 10 * time.Millisecond
)

// typing is what one key means for the next.
type typing struct {
	last    time.Time // of a key that changed the draft
	led     bool      // the leader was pressed
	armed   string    // the key that exits if it is pressed again
	entered bool      // enter was pressed, and sends unless text follows at once
	enter   time.Time // when it was last pressed
	pasted  time.Time // of the last key of an unmarked paste
}

func (t typing) paused() bool { return time.Since(t.last) >= typingPause }

func (a *app) press(key dialog.Key) {
	if a.continuesPaste(key) {
		return
	}
	shown, lastEnter := a.shownDialog(), a.typing.enter
	if key.Name == "enter" {
		a.typing.enter = time.Now()
	}
	if shown != nil && a.env.Keys.Is(key.Name, keys.Suspend) {
		a.suspend()
		return
	}
	if list, asks := shown.(*dialog.List); asks && a.dialog == nil {
		// An enter that sent a message or closed a dialog has uncovered this request. Its repeat approves nothing.
		if key.Name == "enter" && list.Answer == nil && a.asks[0].since.Before(lastEnter) && time.Since(lastEnter) < reactionTime {
			return
		}
		unread := shown != a.drawn || a.prompt.Field.Text() != "" && time.Since(a.drawnAt) < reactionTime
		if unread || key.Text != "" && !list.Takes(key) {
			shown = nil // the user goes on with their message, and the request comes back afterwards
		}
	}
	if shown == nil {
		a.pressInPrompt(key)
	} else if then := shown.Press(a.env, key); then != nil {
		a.dialog, a.stale = nil, true
		then()
	}
}

// continuesPaste turns the line breaks of an unmarked paste into text.
func (a *app) continuesPaste(key dialog.Key) bool {
	text := cmp.Or(map[string]string{"enter": "\n", "ctrl+j": "\n", "tab": "\t"}[key.Name], key.Text)
	if text == "" || key.Name == "" || !a.typing.entered && time.Since(a.typing.pasted) > 5*pasteGap {
		a.typing.pasted = time.Time{}
		a.sendEntered()
		return false
	}
	if a.typing.entered && key.Name != "ctrl+j" {
		text = "\n" + text
	}
	a.prompt.Field.Insert(text)
	a.typing.entered, a.typing.pasted, a.typing.last = false, time.Now(), time.Now()
	return true
}

func (a *app) sendEntered() {
	if a.typing.entered {
		a.typing.entered, a.typing.last = false, time.Time{}
		a.submit(false)
	}
}

func (a *app) pressInPrompt(key dialog.Key) {
	was := a.typing
	if a.typing.led, a.typing.armed = false, ""; was.led {
		key = dialog.Key{Name: keys.Led + key.Name}
	}
	if a.pressDuringSound(key.Name) {
		return
	}
	is := func(action keys.Action) bool { return a.env.Keys.Is(key.Name, action) }
	before, busy := a.prompt.Field.Text(), a.turn.label != ""
	switch used, sends := a.prompt.Complete(key); {
	case sends:
		a.submit(false)
	case used:
	case key.Name == "":
		a.paste(key.Text)
	case key.Text != "":
		a.prompt.Field.Insert(key.Text)
	case is(keys.Leader):
		a.typing.led = true
	case is(keys.Interrupt) && busy, is(keys.Clear) && busy && before == "":
		a.interrupt()
	case is(keys.Clear) && before != "":
		a.prompt.Field.Set("")
	case is(keys.Exit) && (was.led || was.armed == key.Name):
		a.quit()
	case is(keys.Exit) && before == "":
		a.typing.armed = key.Name
	case is(keys.Newline):
		a.prompt.Field.Insert("\n")
	case is(keys.Submit):
		a.typing.entered = true
		a.after(pasteGap, a.sendEntered)
	case is(keys.Queue) && busy && before != "":
		a.submit(true)
	case a.shortcut(key.Name), a.prompt.Field.Press(a.env.Keys, key.Name):
	case is(keys.Previous) && before == "" && len(a.turn.queue) > 0:
		a.unqueue()
	case is(keys.Previous):
		a.prompt.Recall(1)
	case is(keys.Next):
		a.prompt.Recall(-1)
	}
	if now := a.prompt.Field.Text(); now == "" {
		a.typing.last = time.Time{}
	} else if now != before {
		a.typing.last = time.Now()
	}
}

// shortcut performs the action that key is bound to, if it is one that does not edit.
func (a *app) shortcut(key string) bool {
	actions := map[keys.Action]func(){
		keys.NextAgent: func() { a.cycleAgent(1) }, keys.LastAgent: func() { a.cycleAgent(-1) }, keys.NextVariant: a.cycleVariant,
		keys.ListCommands: a.pickCommand, keys.Paste: a.pasteImage, keys.Suspend: a.suspend,
	}
	for _, each := range a.commands() {
		actions[each.action] = func() { each.run("") }
	}
	for action, perform := range actions {
		if a.env.Keys.Is(key, action) {
			perform()
			return true
		}
	}
	return false
}

func (a *app) paste(text string) {
	if err := a.prompt.Paste(text); err != nil {
		a.log.Fail(err)
	}
}

func (a *app) pasteImage() {
	outside := a.outside()
	fetch(a, func() ([]byte, error) { return clipboard.Image(outside) }, func(image []byte) {
		a.prompt.Attach(api.Attachment{Name: "clipboard.png", Data: image})
	})
}

func (a *app) listFiles() {
	a.background(func() func() {
		names, err := a.bench.Files(a.ctx)
		files := composer.Index(names)
		return func() {
			if a.prompt.SetFiles(files); err != nil {
				a.log.Fail(errors.New(i18n.T("cannot list the files for @: {error}", "error", err)))
			}
		}
	})
}

func (a *app) stepAside(command tea.Cmd) {
	a.screen.Release()
	a.away, a.pending = true, append(a.pending, command)
}

func (a *app) comeBack() {
	if a.away = false; a.screen.Resume() != nil {
		a.quit()
	}
}

func (a *app) suspend() {
	if runtime.GOOS != "windows" {
		a.stepAside(tea.Suspend)
	}
}

// outside adds to the options' folders those that the sandbox has been granted since.
func (a *app) outside() programs.Outside {
	outside := a.options.Outside
	outside.Getenv, outside.Writable = a.options.Getenv, slices.Concat(outside.Writable, a.sandbox.Writable)
	return outside
}

// editorFor returns the user's editor, about to open a file.
func (a *app) editorFor(file string) (*exec.Cmd, error) {
	program := cmp.Or(strings.TrimSpace(a.options.Getenv("VISUAL")), strings.TrimSpace(a.options.Getenv("EDITOR")))
	words := []string{"/bin/sh", "-c", cmp.Or(program, "vi") + ` "$1"`, "kilogo"}
	if runtime.GOOS == "windows" {
		words = strings.Fields(cmp.Or(program, "notepad"))
	}
	editor, err := a.outside().Command(context.Background(), programs.Named(words[0], "editing a draft"), append(words[1:], file)...)
	if err == nil {
		editor.Dir = "" // where the user completes the names of files
	}
	return editor, err
}

// editOutside lets the user write the draft in their own editor.
func (a *app) editOutside(string) {
	file, err := os.CreateTemp("", "kilogo-prompt-*.md")
	if err == nil {
		_, err = file.WriteString(a.prompt.Expanded())
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		a.log.Fail(errors.New(i18n.T("cannot make a file for the editor: {error}", "error", err)))
		return
	}
	editor, err := a.editorFor(file.Name())
	if err != nil {
		a.log.Fail(errors.Join(err, os.Remove(file.Name())))
		return
	}
	a.stepAside(tea.ExecProcess(editor, func(failure error) tea.Msg {
		text, err := os.ReadFile(file.Name())
		os.Remove(file.Name())
		return step(func() {
			if a.comeBack(); cmp.Or(failure, err) != nil {
				a.log.Fail(errors.New(i18n.T("the editor failed ({error}), so the draft is unchanged; $VISUAL or $EDITOR chooses it", "error", cmp.Or(failure, err))))
				return
			}
			a.prompt.Field.Set(strings.TrimRight(strings.TrimPrefix(strings.ReplaceAll(string(text), "\r\n", "\n"), "\uFEFF"), "\n"))
		})
	}))
}
