//go:build linux

package terminal

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/llmtest"
)

// report gives a percentile in milliseconds, and fails the benchmark if that is over a goal other than 0.
func report(b *testing.B, name string, times []time.Duration, percentile int, goal time.Duration) time.Duration {
	slices.Sort(times)
	value := times[(len(times)-1)*percentile/100]
	if b.ReportMetric(float64(value)/float64(time.Millisecond), name+"-ms"); goal > 0 && value > goal {
		b.Errorf("%s is %v, and the goal %v", name, value, goal)
	}
	return value
}

// starts are the times from launch to the first frame, and to the echo of a key that is pressed then.
type starts struct{ frame, echo []time.Duration }

func (s *starts) measure(b *testing.B, cmd *exec.Cmd, text string) {
	l := rig.OnTerminal(b, cmd)
	defer l.Close()
	l.Await(text)
	s.frame = append(s.frame, time.Since(l.Started))
	l.Timed("é", "é")
	s.echo = append(s.echo, time.Since(l.Started))
}

// BenchmarkFirstFrame measures from launch to the prompt. If CODEX_BIN names Codex's native
// program, that takes turns with kilogo, and both run in a network namespace with no way out.
func BenchmarkFirstFrame(b *testing.B) {
	r, codex := rig.New(b), os.Getenv("CODEX_BIN")
	r.Script("")
	r.Git("init")
	r.Write(r.Home+"/.codex/config.toml", fmt.Sprintf(`model = "model"
model_provider = "fake"
check_for_update_on_startup = false
[analytics]
enabled = false
[model_providers.fake]
name = "fake"
base_url = %q
wire_api = "responses"
[projects.%q]
trust_level = "trusted"
`, r.Model.URL, r.Dir))
	if codex != "" {
		// The programs inherit this thread's namespace, so that making it is no part of their times.
		runtime.LockOSThread() // never unlocked: the thread ends with the benchmark
		if err := syscall.Unshare(syscall.CLONE_NEWNET); err != nil {
			b.Fatalf("Codex needs a network namespace, and that needs root or `unshare -r`: %v", err)
		}
	}
	command := func(program string) *exec.Cmd {
		cmd := exec.Command(program)
		cmd.Dir, cmd.Env = r.Dir, r.Env
		return cmd
	}
	var ours, theirs starts
	for b.Loop() {
		for range 11 {
			if ours.measure(b, command(rig.Binary()), idle); codex != "" {
				theirs.measure(b, command(codex), "Codex")
			}
		}
	}
	var goal time.Duration
	if codex != "" {
		goal = report(b, "codex-frame", theirs.frame, 50, 0) / 3
		report(b, "codex-echo", theirs.echo, 50, 0)
	}
	report(b, "frame", ours.frame, 50, goal)
	report(b, "echo", ours.echo, 50, 0)
}

// BenchmarkEcho types while Markdown with code streams at 1,000 tokens a second.
func BenchmarkEcho(b *testing.B) {
	const section = "## Step\n\nThe **cache** keeps each `entry` until it is evicted, and a miss reads it from disk again, " +
		"which is slow.\n\n- one point\n- another point\n\n```go\nfunc get(key string) (int, error) {\n\treturn cache[key], nil // found\n}\n```\n\n"
	r := rig.New(b)
	r.Script("")
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		out.Header().Set("Content-Type", "text/event-stream")
		for sent, start := 0, time.Now(); request.Context().Err() == nil; sent++ {
			time.Sleep(time.Until(start.Add(time.Duration(sent) * time.Millisecond)))
			at := sent * 4 % len(section)
			fmt.Fprintf(out, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", (section + section)[at:at+4])
			out.(http.Flusher).Flush()
		}
	}))
	defer server.Close()
	r.Config(fmt.Sprintf(`{"provider": {"fake": {"options": {"baseURL": %q}}}}`, server.URL))
	l := rig.OnTerminal(b, r.Command("--prompt", "go"))
	defer l.Close()
	l.Await("Step")
	var times []time.Duration
	for b.Loop() {
		for i := range 200 {
			times = append(times, l.Timed(string(rune('一'+i)), string(rune('一'+i))))
			time.Sleep(20 * time.Millisecond)
		}
		l.Timed("\x03", "steers")
	}
	l.Await("Step")
	report(b, "median", times, 50, 0)
	report(b, "p99", times, 99, 16*time.Millisecond)
}

// BenchmarkOpenLongSession measures from launch to the prompt, with 5,000 messages of about 1 KB.
func BenchmarkOpenLongSession(b *testing.B) {
	r := rig.New(b)
	r.Script("call bash {\"command\": \"seq 250\"}\nsay \"It **works**:\\n\\n```go\\nfunc main() {}\\n```\\n" + strings.Repeat("And so on. ", 40) + "The end.\"")
	r.Run("run", "check it").OK()
	var export struct {
		Info     api.Session   `json:"info"`
		Messages []api.Message `json:"messages"`
	}
	oneTurn := r.Run("export").OK().Stdout
	var messages []api.Message
	for id := api.NewID("ses"); len(messages) < 5000; messages = append(messages, export.Messages...) {
		export.Messages = nil
		unique := strings.NewReplacer(`"msg_`, fmt.Sprintf(`"msg_%04d`, len(messages)), `"prt_`, fmt.Sprintf(`"prt_%04d`, len(messages)))
		if err := json.Unmarshal([]byte(unique.Replace(regexp.MustCompile(`ses_\w+`).ReplaceAllString(oneTurn, id))), &export); err != nil {
			b.Fatal(err)
		}
	}
	export.Messages = messages
	encoded, _ := json.Marshal(export) // it was just decoded
	r.Write("long.json", string(encoded))
	r.Run("import", "long.json").OK()
	var times []time.Duration
	for b.Loop() {
		for range 7 {
			l := rig.OnTerminal(b, r.Command("-s", export.Info.ID))
			l.Await("4951 earlier messages")
			l.Await(idle)
			times = append(times, time.Since(l.Started))
			l.Close()
		}
	}
	report(b, "open", times, 50, 200*time.Millisecond)
}

// BenchmarkFileCompletion measures from a key to the menu, among 100,000 files. "first" includes listing them.
func BenchmarkFileCompletion(b *testing.B) {
	r := rig.New(b)
	r.Script("")
	r.Write("seed", "")
	for i := range 100_000 {
		name := r.Path(fmt.Sprintf("services/module%d/internal/package%d/handler_%d_test.go", i/5000, i/50, i))
		if i%50 == 0 {
			r.Write(name, "")
		} else if err := os.Link(filepath.Join(filepath.Dir(name), fmt.Sprintf("handler_%d_test.go", i-i%50)), name); err != nil {
			b.Fatal(err)
		}
	}
	l := rig.OnTerminal(b, r.Command())
	defer l.Close()
	l.Await("sandbox on")
	report(b, "first", []time.Duration{l.Timed("@", "services/")}, 50, 0)
	var times []time.Duration
	for b.Loop() {
		for _, query := range []string{"handler_77777", "smiph99999"} {
			for i := range query {
				times = append(times, l.Timed(query[i:i+1], "@"+query[:i+1]))
			}
			l.Timed("\t", query[len(query)-5:]+"_test.go ")
			l.Timed("\x15@", "@")
		}
	}
	report(b, "slowest-key", times, 100, 50*time.Millisecond)
}

// BenchmarkThousandTurns measures resident memory. Each turn reads a file of 1 KB and answers with
// Markdown and code, in a window of 200,000 tokens.
func BenchmarkThousandTurns(b *testing.B) {
	for b.Loop() {
		r := rig.New(b)
		r.Write("total.go", strings.Repeat(total, 7))
		r.Script("", llmtest.Options{Lean: true, Next: func(request *llmtest.Request) llmtest.Step {
			if strings.HasSuffix(request.Messages[len(request.Messages)-1].Text, "?!") {
				return llmtest.Use("read", `{"filePath": "total.go"}`)
			}
			return llmtest.Say("It **subtracts**:\n\n```go\nsum -= price\n```\n\n" + strings.Repeat("That is why. ", 20) + "\n\nAnswered.")
		}})
		r.Config(`{"provider": {"fake": {"models": {"model": {"limit": {"context": 200000, "output": 32000}}}}}}`)
		l := rig.OnTerminal(b, r.Command())
		l.Await("sandbox on")
		for turn := range 1000 {
			l.Timed(fmt.Sprintf("question %d?!\r", turn), "total.go")
			l.Await("Answered.")
			l.Await(idle)
		}
		status := r.Read(fmt.Sprintf("/proc/%d/status", l.Cmd.Process.Pid))
		l.Close()
		for _, field := range []string{"VmRSS", "VmHWM"} {
			var kib float64
			_, value, _ := strings.Cut(status, field+":")
			if _, err := fmt.Sscan(value, &kib); err != nil || field == "VmRSS" && kib > 60<<10 {
				b.Errorf("%s is %.1f MiB (%v), and the goal 60", field, kib/1024, err)
			}
			b.ReportMetric(kib/1024, field+"-MiB")
		}
	}
}
