package tui

import (
	"context"
	"errors"
	"sync"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/keys"
	"kilogo/internal/tui/style"
	"kilogo/internal/tui/voice"
)

// sound is what the microphone or the speaker is doing. They take turns, so that no reply is
// recorded as the user's words.
type sound struct {
	current *activity
	always  bool // read each reply aloud
	running sync.WaitGroup
}

type activity struct {
	label    string
	speaking bool
	cancel   context.CancelFunc
	finish   func() // ends a recording and keeps it; nil for anything else
}

// beginSound makes next the activity, and runs work off the loop. What work returns is run on the
// loop, unless the user has stopped the activity by then.
func (a *app) beginSound(next *activity, work func(ctx context.Context) (then func())) {
	a.stopSound()
	ctx, cancel := context.WithCancel(a.ctx)
	next.cancel, a.sound.current = cancel, next
	a.sound.running.Go(func() {
		then := work(ctx)
		go a.post(func() {
			if a.sound.current == next {
				a.stopSound()
				then()
			}
		})
	})
}

func (a *app) stopSound() {
	if a.sound.current != nil {
		a.sound.current.cancel()
		a.sound.current = nil
	}
}

// silence returns once no program of ours records or speaks.
func (a *app) silence() {
	a.stopSound()
	a.sound.running.Wait()
}

func (a *app) machine() voice.Machine { return voice.Machine{Outside: a.outside()} }

// dictate starts a recording, or ends it.
func (a *app) dictate(string) {
	if now := a.sound.current; now != nil && !now.speaking {
		if now.finish != nil {
			now.finish()
		}
		return
	}
	if project, err := a.bench.Project(); err == nil { // it may have been set up since
		a.project = project
	}
	if !a.project.Dictation {
		a.log.Fail(errors.New(i18n.T("To dictate, set {setting} to a Whisper-compatible server.", "setting", "experimental.speech_to_text_base_url")))
		return
	}
	stop, machine := make(chan struct{}), a.machine()
	recording := &activity{label: i18n.T("Opening the microphone…"), finish: sync.OnceFunc(func() { close(stop) })}
	listening := i18n.T("Listening: {finish} finishes, {cancel} discards", "finish", a.env.Keys.Name(keys.Submit), "cancel", a.env.Keys.Name(keys.Interrupt))
	a.beginSound(recording, func(ctx context.Context) func() {
		wav, err := machine.Record(ctx, stop, func() { go a.post(func() { recording.label = listening }) })
		if err != nil {
			return func() { a.log.Fail(err) }
		}
		return func() { a.transcribe(wav) }
	})
}

// transcribe puts what was said into the prompt. Only the user sends it.
func (a *app) transcribe(wav []byte) {
	a.beginSound(&activity{label: i18n.T("Transcribing…")}, func(ctx context.Context) func() {
		heard, err := a.bench.Transcribe(ctx, api.Speech{Audio: api.Audio{Data: wav, Format: "wav"}})
		return func() {
			if err != nil {
				a.log.Fail(err)
				a.dialog = (&dialog.List{Title: i18n.T("The recording was not transcribed")}).Fill([]dialog.Item{
					{Label: i18n.T("Try again"), Pick: func() { a.transcribe(wav) }}, {Label: i18n.T("Discard"), Pick: func() {}},
				}, 0)
				return
			}
			if before := a.prompt.Field.Before(); before != "" && before[len(before)-1] > ' ' {
				heard.Text = " " + heard.Text
			}
			a.prompt.Field.Insert(heard.Text)
		}
	})
}

// speak reads the last reply aloud, or stops.
func (a *app) speak(string) {
	switch now := a.sound.current; {
	case now != nil && now.speaking:
		a.stopSound()
	case now != nil: // a dictation is worth more
	case a.log.Reply == "":
		a.log.Fail(errors.New(i18n.T("There is no reply to read yet.")))
	default:
		a.readAloud()
	}
}

func (a *app) readAloud() {
	reply, machine := a.log.Reply, a.machine()
	reading := &activity{label: i18n.T("Reading aloud: {key} stops", "key", a.env.Keys.Name(keys.Interrupt)), speaking: true}
	a.beginSound(reading, func(ctx context.Context) func() {
		err := machine.Speak(ctx, reply)
		return func() {
			if err != nil {
				a.sound.always = false
				a.log.Fail(err)
			}
		}
	})
}

func (a *app) toggleSpeaking(string) {
	a.toggle(&a.sound.always, i18n.T("Replies are read aloud from now on."), i18n.T("Replies are no longer read aloud."))
}

// announceReply reads the reply that has ended a turn, if the user wants that.
func (a *app) announceReply() {
	if now := a.sound.current; a.sound.always && a.log.Reply != "" && (now == nil || now.speaking) {
		a.readAloud()
	}
}

// pressDuringSound reports whether a key was meant for the microphone or the speaker.
func (a *app) pressDuringSound(key string) bool {
	switch now := a.sound.current; {
	case now == nil:
		return false
	case a.env.Keys.Is(key, keys.Interrupt), a.env.Keys.Is(key, keys.Clear):
		a.stopSound()
	case a.env.Keys.Is(key, keys.Submit) && !now.speaking:
		a.dictate("")
	default:
		return false
	}
	return true
}

func (a *app) soundRows() []style.Row {
	if a.sound.current == nil {
		return nil
	}
	return style.Hang("  ", a.env.Theme.Caution.Wrap(a.sound.current.label, a.env.Width-2))
}
