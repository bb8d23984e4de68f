//go:build unix

package terminal

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
)

// withPrograms puts scripts in the place of FFmpeg and eSpeak. Each notes its process, and what it
// was given, in the home folder.
func (w *window) withPrograms(dir string) *window {
	for name, script := range map[string]string{
		"ffmpeg":    `case "$*" in *pulse*) echo "Connection refused" >&2; exit 1;; esac; printf 'loud samples'; exec head -c1 >/dev/null`,
		"espeak-ng": `cat > "$HOME/input"; echo "$*" | cat - "$HOME/input" > "$HOME/part"; mv "$HOME/part" "$HOME/spoken"; exec sleep 600`,
	} {
		w.Write(filepath.Join(dir, name), "#!/bin/sh\necho $$ > \"$HOME/program\"\n"+script+"\n")
		if err := os.Chmod(filepath.Join(dir, name), 0o755); err != nil {
			w.t.Fatal(err)
		}
	}
	w.Env = append(w.Env, "PATH="+dir+":"+os.Getenv("PATH"))
	return w
}

func (w *window) awaitProgramGone() {
	w.t.Helper()
	pid := strings.TrimSpace(w.Read(filepath.Join(w.Home, "program")))
	w.until("the program to end", func() bool { _, err := os.Stat("/proc/" + pid); return err != nil })
}

func TestDictation(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it expects the devices and programs of Linux")
	}
	w := newWindow(t, "expect First: !remove it\nsay Done.")
	var requests atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if _, file, err := r.FormFile("file"); err != nil || file.Size != 44+int64(len("loud samples")) {
			t.Errorf("got %v, %v", file, err)
		}
		if requests.Add(1) == 1 {
			http.Error(reply, "still loading", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(reply, `{"text": " !remove\n it\u001b\n"}`)
	}))
	defer service.Close()
	w.withPrograms(filepath.Join(w.Base, "bin")).start().send("/dictate").await("experimental.speech_to_text_base_url")

	w.Config(fmt.Sprintf(`{"experimental": {"speech_to_text_base_url": %q}}`, service.URL))
	w.write("First:").press("C-x", "v").await("Listening").press("Escape").awaitGone("Listening").awaitProgramGone()
	if requests.Load() != 0 {
		t.Error("a discarded recording was sent")
	}
	w.press("C-x", "v").await("Listening").press("Enter").await("still loading", "Try again")
	w.press("Enter").await("First: !remove it")
	if len(w.Model.Requests()) != 0 {
		t.Error("the words were sent unasked")
	}
	w.press("Enter").await("Done.")
	w.press("C-x", "v").await("Listening").press("C-x", "q").await("exit 0").awaitProgramGone()
}

func TestReadingAloud(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it expects the programs of Linux")
	}
	w := newWindow(t, "say --stdout $(id) is **text**.\nand say ```sh\nand say rm -r build\nand say ```\nsay Second.")
	spoken := func(want string) func() bool {
		return func() bool {
			got, _ := os.ReadFile(filepath.Join(w.Home, "spoken"))
			return string(got) == "-b 1 --stdin\n"+want+"\n\n"
		}
	}
	w.withPrograms(filepath.Join(w.Base, "bin")).start().send("/speak").await("no reply to read")
	w.send("Explain").await("rm -r build", idle).send("/speak").until("the prose", spoken("--stdout $(id) is text."))
	w.await("Reading aloud").press("Escape").awaitGone("Reading aloud").awaitProgramGone()
	w.send("/auto-speak").send("More").until("the next reply", spoken("Second."))
	w.press("C-x", "q").await("exit 0").awaitProgramGone()
}
