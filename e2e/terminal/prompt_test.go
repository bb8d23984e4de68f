//go:build unix

package terminal

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"runtime"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func (w *window) awaitDraft(row string) *window {
	w.t.Helper()
	return w.until("the draft "+row, func() bool { return w.cursorRow() == row })
}

func TestCompletion(t *testing.T) {
	w := newWindow(t, "expect Review cart.go now\nsay Reviewed.\nexpect package cart\nsay Read.")
	w.Write("src/shop/cart.go", "package cart\n")
	w.Write("src/chart.go", "")
	w.Write("build/cart.o", "")
	w.Write(".gitignore", "build\n")
	w.Config(`{"command": {"inspect": {"description": "Look closely", "template": "Review $1 now"}}}`)
	w.start().write("/insp").await("Look closely").press("Tab").awaitDraft("❯ /inspect").send("cart.go").await("Reviewed.", idle)
	w.write("see @cart").await("src/chart.go").golden("completion").press("Tab").awaitDraft("❯ see @src/shop/cart.go")
	w.press("Enter").await("Read.", idle)
	w.write("/nonesuch x").press("Enter").await("there is no command /nonesuch").awaitDraft("❯ /nonesuch x").press("C-c")
	w.send("/help").await("q closes").golden("help")
}

func TestHistoryOutlastsTheProcess(t *testing.T) {
	w := newWindow(t, "say 1\nsay 2")
	w.Run("run", "oldest request").OK()
	w.Run("run", "latest request").OK()
	w.start().write("draft").press("Up").awaitDraft("❯ latest request").press("Up").awaitDraft("❯ oldest request")
	w.press("Down", "Down").awaitDraft("❯ draft").press("C-c", "C-r").await("Earlier messages")
	w.write("oldst").press("Enter").awaitDraft("❯ oldest request")
}

func TestOwnEditor(t *testing.T) {
	w := newWindow(t, "")
	w.Write(w.Base+"/edit.sh", `printf 'word? '; read -r word; printf ' %s\r\nsecond\r\n' "$word" >> "$1"`)
	w.Env = append(w.Env, "EDITOR=sh "+w.Base+"/edit.sh")
	w.start().write("first").press("C-g").await("word?").write("typed").press("Enter").await("❯ first typed\n  second\n")
}

func TestTheEditorAndClipboardAreNotTheProjects(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it expects the clipboard of X")
	}
	w := newWindow(t, "say A reply.")
	w.Plant("vi", "xclip")
	w.Program(w.Base+"/bin/vi", `echo edited > "$1"`)
	w.Program(w.Base+"/bin/xclip", "")
	w.Env = append(w.Env, "DISPLAY=:99")
	w.start().press("C-g").await("❯ edited").press("Enter").await("A reply.", idle).send("/copy").await("Copied the last reply.")
}

func TestDroppedImage(t *testing.T) {
	w := newWindow(t, "say A dot.")
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	w.Write(w.Base+"/my shot.png", picture.String())
	w.Write(w.Base+"/bin/wl-paste", "#!/bin/sh\ncat '"+w.Base+"/my shot.png'\n")
	if err := os.Chmod(w.Base+"/bin/wl-paste", 0o755); err != nil {
		t.Fatal(err)
	}
	w.Env = append(w.Env, "WAYLAND_DISPLAY=none", "PATH="+w.Base+"/bin:"+os.Getenv("PATH"))
	w.start().paste(w.Base+`/my\ shot.png `, true).await("[Image 1: my shot.png]")
	want := 1
	if runtime.GOOS == "linux" {
		w.press("C-v").await("[Image 2: clipboard.png]")
		want++
	}
	w.send("what is it").await("A dot.")
	if messages := w.Model.Requests()[0].Messages; messages[len(messages)-1].Images != want {
		t.Errorf("the model got %+v", messages)
	}
}

func TestKilosKeys(t *testing.T) {
	w := newWindow(t, "expect \"a\\nb\"\nsay Both.")
	w.Write(w.Home+"/.config/kilo/tui.json", "\uFEFF{\r\n// mine\r\n"+`"theme": "x", "keybinds": {"input_submit": "ctrl+s", "input_newline": ["return"],
		"leader": "ctrl+b", "sidebar_toggle": "none", "model_list": "hyper+"}}`)
	w.start().await("model_list keeps its default").press("a", "Enter", "b", "C-s").await("Both.", idle)
	w.press("C-b", "s").await("Usage")
}

func TestPlainMode(t *testing.T) {
	w := newWindow(t, `
say "**Bold** and `+"`code`"+`"
and call bash {"command": "echo hi"}
say Done.`)
	w.Config(`{"permission": {"bash": "ask"}}`)
	w.launch("--plain").await("kilogo VERSION").awaitDraft(">")
	w.tmux("pipe-pane", "cat > "+w.Base+"/output")
	w.write("go onx").press("BSpace").awaitDraft("> go on").press("Enter").await("1. Yes").press("Enter").await("Done.").golden("plain")
	w.until("the output", func() bool { return strings.Contains(w.Read(w.Base+"/output"), "Done.") })
	if output := w.Read(w.Base + "/output"); strings.Contains(output, "\x1b") {
		t.Errorf("plain mode sent %q", output)
	}
}

func TestTerminalIsRestored(t *testing.T) {
	// The runtime takes SIGABRT as it does a panic in a goroutine: no deferred call runs.
	for signal, want := range map[string]string{"TERM": "exit 0, modes same", "HUP": "exit 0, modes same", "INT": "exit 0, modes same", "ABRT": "exit 2, modes"} {
		t.Run(signal, func(t *testing.T) {
			w := newWindow(t, "stall").start().send("go")
			if err := w.Model.Await(t.Context(), 1); err != nil {
				t.Fatal(err)
			}
			w.press("C-o").await("q closes")
			w.signal(signal)
			shown := w.await(want).history()
			if state := w.tmux("display", "-p", "#{cursor_flag} #{alternate_on} #{wrap_flag}"); state != "1 0 1\n" || strings.Contains(shown, "modes -") {
				t.Errorf("cursor, other screen and wrapping are %q, after:\n%s", state, shown[max(len(shown)-300, 0):])
			}
			if strings.Contains(w.paste("pasted", true).await("pasted").history(), "200~") {
				t.Error("pastes are still marked")
			}
		})
	}
}

func TestCommandLine(t *testing.T) {
	w := newWindow(t, "")
	w.Run().Fails("needs a terminal", "kilogo run")
	w.Run("sesion").Fails("did you mean session?")
	w.Run("daemon", "start").Fails("lacks Kilo's command", "kilogo serve")
	w.Run("acp", "--port", "4096", "--cors", "http://example.org").OK("does nothing here")
	w.Run("--fork").Fails("add --continue")
	w.launch("-s", "ses_none").await("error:", "exit 1, modes same")
}

func TestShellCompletions(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("say Hello.")
	r.Run("run", "a title").OK()
	r.Write("kilo.json", `{"agent": {"mine": {"description": "Costs $(date)"}, "a$(date)": {}}}`)
	r.Run("completion", "bash").OK("__complete")
	r.Run("__complete", "run", "-m", "").OK("fake/model")
	r.Run("__complete", "-s", "").OK("ses_", "\ta title")
	r.Run("__complete", "export", "").OK("\ta title")
	r.Run("__complete", "auth", "login", "").OK("anthropic")
	if agents := r.Run("__complete", "--agent", "").OK("plan\t", "mine\t").Stdout; strings.Contains(agents, "$") {
		t.Errorf("a shell could expand these:\n%s", agents)
	}
}

func TestMentionInALongPasteIsNotFollowed(t *testing.T) {
	w := newWindow(t, "expect-anywhere typed content\nreject-anywhere pasted content\nsay Read.")
	w.Write("typed", "typed content")
	w.Write("pasted", "pasted content")
	w.start().paste(strings.Repeat("log @pasted\n", 20), true).await("[Paste 1").send(" and @typed too").await("Read.")
}

func TestSuspend(t *testing.T) {
	w := newWindow(t, "")
	w.spawn(testenv.Program(t, "bash"), "--norc", "-i").write("unset HISTFILE; PS1='shell> '; " + rig.Binary()).press("Enter").await("sandbox on")
	w.write("kept").awaitDraft("❯ kept").press("C-z").await("Stopped").awaitDraft("shell>").awaitGone("❯ kept")
	w.write("fg").press("Enter").awaitDraft("❯ kept").press("C-p").await("type to search").press("C-z").awaitDraft("shell>")
	w.write("fg").press("Enter").await("type to search").press("Escape").awaitDraft("❯ kept").press("C-c", "C-d", "C-d").awaitDraft("shell>")
}
