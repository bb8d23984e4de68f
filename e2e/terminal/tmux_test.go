//go:build unix

// Package terminal drives the real binary in tmux, and compares what a user would see.
package terminal

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

func TestMain(m *testing.M) {
	if where := os.Getenv(panicVariable); where != "" {
		runFaulty(where)
	}
	os.Exit(rig.Main(m))
}

const (
	patience = 30 * time.Second
	// idle is the empty prompt between turns.
	idle = "Ask anything"
)

// window is a tmux server of its own, with one pane.
type window struct {
	*rig.Rig
	t             testing.TB
	socket        string
	width, height int
}

// newWindow returns a window in a project with a scripted model, unless script is "-".
func newWindow(t *testing.T, script string) *window {
	t.Helper()
	t.Parallel()
	testenv.Program(t, "tmux")
	w := &window{Rig: rig.New(t), t: t, width: 80, height: 24}
	if script != "-" {
		w.Script(script)
	}
	return w
}

// start runs kilogo, and waits for its sandbox.
func (w *window) start(args ...string) *window {
	w.t.Helper()
	return w.launch(args...).await(idle, "sandbox on")
}

// launch runs kilogo under a shell that afterwards reports the exit code and the terminal's modes.
func (w *window) launch(args ...string) *window {
	w.t.Helper()
	return w.supervise(append([]string{rig.Binary()}, args...)...)
}

func (w *window) supervise(command ...string) *window {
	w.t.Helper()
	const script = `before=$(stty -g); sh -c 'echo $$ > "$HOME/pid"; exec "$@"' sh "$@"; code=$?
[ "$(stty -g)" = "$before" ] && modes=same || modes=$(stty -a | grep -ow -e '-*icanon' -e '-*echo' | xargs)
echo "exit $code, modes $modes"; exec cat`
	return w.spawn(append([]string{"sh", "-c", script, "sh"}, command...)...)
}

func (w *window) spawn(command ...string) *window {
	w.t.Helper()
	dir, err := os.MkdirTemp("", "tmux") // a test's own folder is too long for a socket's path
	if err != nil {
		w.t.Fatal(err)
	}
	w.socket = filepath.Join(dir, "socket")
	w.Write(filepath.Join(dir, "conf"), "set -g status off\nset -g history-limit 20000\nset -g escape-time 0\nset -g set-clipboard on\nset -g default-terminal screen-256color\n")
	w.tmux(append([]string{"-f", filepath.Join(dir, "conf"), "new-session", "-d", "-x", fmt.Sprint(w.width), "-y", fmt.Sprint(w.height)}, command...)...)
	own := *w
	w.t.Cleanup(func() {
		own.close()
		os.RemoveAll(dir)
	})
	return w
}

// close lets kilogo finish with its files before they are removed.
func (w *window) close() {
	if strings.HasPrefix(w.tmux("display", "-p", "#{pane_start_command}"), "sh -c") && !strings.Contains(w.history(), ", modes ") {
		w.signal("TERM")
		w.await(", modes ")
	}
	w.tmux("kill-server")
}

func (w *window) signal(name string) {
	w.t.Helper()
	w.Finish(exec.Command("sh", "-c", `kill -s "$0" "$1"`, name, strings.TrimSpace(w.Read(filepath.Join(w.Home, "pid"))))).OK()
}

func (w *window) tmux(args ...string) string {
	w.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-u", "-S", w.socket}, args...)...)
	cmd.Dir, cmd.Env = w.Dir, w.Env
	return w.Finish(cmd).OK().Stdout
}

// press sends keys by tmux's names for them.
func (w *window) press(keys ...string) *window {
	w.t.Helper()
	w.tmux(append([]string{"send-keys"}, keys...)...)
	return w
}

func (w *window) write(text string) *window {
	w.t.Helper()
	return w.press("-l", "--", text)
}

// send types a message and enter, and waits until it has left the prompt.
func (w *window) send(text string) *window {
	w.t.Helper()
	w.write(text)
	typed := func() bool { return strings.HasSuffix(w.cursorRow(), strings.TrimSpace(text[max(len(text)-8, 0):])) }
	w.until("the text in the prompt", typed)
	return w.press("Enter").until("the text to be sent", func() bool { return !typed() })
}

func (w *window) cursorRow() string {
	y, screen, _ := strings.Cut(w.tmux("display", "-p", "#{cursor_y}", ";", "capture-pane", "-p"), "\n")
	var row int
	_, _ = fmt.Sscan(y, &row) // tmux prints a number
	return strings.Split(screen, "\n")[row]
}

// paste pastes as a terminal does. Without marked, it is one that does not bracket pastes.
func (w *window) paste(text string, marked bool) *window {
	w.t.Helper()
	file := filepath.Join(w.Base, "paste")
	w.Write(file, text)
	w.tmux("load-buffer", file, ";", "paste-buffer", map[bool]string{true: "-dp", false: "-d"}[marked])
	return w
}

func (w *window) resize(width, height int) *window {
	w.t.Helper()
	w.tmux("resize-window", "-x", fmt.Sprint(width), "-y", fmt.Sprint(height))
	return w
}

// history returns the scrollback and the screen, with the lines that the terminal wrapped joined.
func (w *window) history() string { return w.tmux("capture-pane", "-p", "-J", "-S", "-") }

func (w *window) until(what string, done func() bool) *window {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("waited for %s, and see:\n%s", what, w.history())
		}
	}
	return w
}

// await waits until all of texts are shown at once.
func (w *window) await(texts ...string) *window {
	w.t.Helper()
	return w.until(fmt.Sprintf("%q", texts), func() bool {
		shown := w.stable(w.history())
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return false
			}
		}
		return true
	})
}

func (w *window) awaitGone(text string) *window {
	w.t.Helper()
	return w.until(fmt.Sprintf("%q to go", text), func() bool { return !strings.Contains(w.history(), text) })
}

var varying = [][2]string{
	{`[⠋⠙⠹⠸⠼⠴⠦⠧⠇] (.*?) [0-9m]+s\b`, "⠋ $1 0s"}, {`ses_\w+`, "ses_ID"}, {` \d+\.\d+\.\d+ · `, " VERSION · "}, {`sandbox reduced`, "sandbox on"},
	{`\d+% cached`, "N% cached"}, {`\d+% of 2M`, "N% of 2M"}, {`just now|\d+ min ago`, "just now"}, {`(?m) +$`, ""}, {`\n*$`, "\n"},
}

// stable takes out of a screen what differs from run to run.
func (w *window) stable(screen string) string {
	screen = strings.ReplaceAll(screen, w.Base, "BASE")
	for _, each := range varying {
		screen = regexp.MustCompile(each[0]).ReplaceAllString(screen, each[1])
	}
	return screen
}

// golden waits until the scrollback and screen are those in testdata/NAME.txt. For a name that ends
// in "-styled", that includes their styles, as {codes|text}.
func (w *window) golden(name string) *window {
	w.t.Helper()
	return w.matches(filepath.Join("testdata", name+".txt"), func() string {
		if !strings.HasSuffix(name, "-styled") {
			return w.stable(w.history())
		}
		var out strings.Builder
		for _, row := range styledRows(w.stable(w.tmux("capture-pane", "-p", "-J", "-e", "-S", "-"))) {
			for _, each := range row {
				if len(each.codes) > 0 {
					each.text = "{" + strings.Join(each.codes, " ") + "|" + each.text + "}"
				}
				out.WriteString(each.text)
			}
			out.WriteString("\n")
		}
		return strings.TrimRight(out.String(), "\n") + "\n"
	})
}

func (w *window) matches(path string, capture func() string) *window {
	w.t.Helper()
	if *update {
		time.Sleep(time.Second) // whoever updates reads the result
		if err := os.WriteFile(path, []byte(capture()), 0o644); err != nil {
			w.t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		w.t.Fatal(err)
	}
	return w.until("this screen:\n"+string(want), func() bool { return capture() == string(want) })
}
