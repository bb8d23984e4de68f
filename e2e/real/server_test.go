//go:build e2e && unix

package real

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/rest"
	"kilogo/internal/testenv"
)

// server is a running model server.
type server struct {
	provider  string     // kilogo's name for its kind
	variable  string     // tells kilogo where it is
	protocols []protocol // that it speaks, kilogo's default first
	url       string
	logFile   string
}

// serve starts a program that picks a free loopback port and logs it, and stops it with the test.
func serve(t testing.TB, cmd *exec.Cmd) (url, logFile string) {
	t.Helper()
	home := t.TempDir()
	log, err := os.Create(filepath.Join(home, "log"))
	testenv.Must(t, err)
	defer log.Close()
	cmd.Env = append(cmd.Env, "HOME="+home, "TMPDIR="+home)
	cmd.Stdout, cmd.Stderr = log, log
	testenv.Must(t, cmd.Start())
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }() // an early end is reported below, or by a request
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // a kill would leave Ollama's children behind
		<-exited
		if text := readFile(t, log.Name()); t.Failed() {
			t.Logf("the log of %s ends:\n%s", cmd.Path, text[max(0, len(text)-2000):])
		}
	})

	listening := regexp.MustCompile(`(?i)listening on (?:http://)?(127\.0\.0\.1:\d+)\s`)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	testenv.Must(t, rest.Poll(ctx, 50*time.Millisecond, func() (bool, error) {
		select {
		case <-exited:
			return false, fmt.Errorf("%s did not start", cmd.Path)
		default:
		}
		if match := listening.FindStringSubmatch(readFile(t, log.Name())); match != nil {
			url = "http://" + match[1]
		}
		return url != "", nil
	}))
	return url, log.Name()
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	testenv.Must(t, err)
	return string(content)
}

// startLlama starts llama-server with the small model, which it calls "smol".
func startLlama(t testing.TB, flags ...string) *server {
	t.Helper()
	cmd := exec.Command(part(t, "llama/bin/llama-server"), append([]string{
		"--model", part(t, smallModel), "--alias", "smol", "--host", "127.0.0.1", "--port", "0", "--offline", "--metrics",
		"--temp", "0", "--seed", "1", "--threads", "1", "--flash-attn", "on", "--no-warmup", "--parallel", "1",
	}, flags...)...)
	s := &server{provider: "llamacpp", variable: "LLAMACPP_HOST", protocols: []protocol{chat, messages, responses}}
	s.url, s.logFile = serve(t, cmd)
	return s
}

// llamaCounts returns how many tokens llama-server has read, other than from its cache, and written.
func (s *server) llamaCounts(t testing.TB) (read, written int) {
	t.Helper()
	response, err := http.Get(s.url + "/metrics")
	testenv.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testenv.Must(t, err)
	counter := func(name string) int {
		match := regexp.MustCompile(`(?m)^llamacpp:` + name + ` (\d+)$`).FindSubmatch(text)
		if match == nil {
			t.Fatalf("no counter %s in:\n%s", name, text)
		}
		n, _ := strconv.Atoi(string(match[1]))
		return n
	}
	return counter("prompt_tokens_total"), counter("tokens_predicted_total")
}

// startOllama starts Ollama with one model, "smol", made from a GGUF file and further lines of a Modelfile.
func startOllama(t testing.TB, window int, gguf, lines string) *server {
	t.Helper()
	program := part(t, "ollama/bin/ollama")
	cmd := exec.Command(program, "serve")
	cmd.Env = []string{"OLLAMA_HOST=127.0.0.1:0", "OLLAMA_NO_CLOUD=1", "OLLAMA_DEBUG=1", "OLLAMA_CONTEXT_LENGTH=" + strconv.Itoa(window)}
	s := &server{provider: "ollama", variable: "OLLAMA_HOST", protocols: []protocol{native, chat, messages, responses}}
	s.url, s.logFile = serve(t, cmd)

	owner := rig.New(t)
	// Ollama's Chat API overrides a model's temperature, but top_k 1 leaves nothing to chance either.
	owner.Write("Modelfile", fmt.Sprintf("FROM %q\nPARAMETER top_k 1\nPARAMETER seed 1\nPARAMETER repeat_penalty 1\n%s", gguf, lines))
	create := exec.Command(program, "create", "smol")
	create.Dir, create.Env = owner.Dir, []string{"HOME=" + owner.Home, "OLLAMA_HOST=" + s.url}
	owner.Finish(create).OK()
	return s
}

const oneThread = "PARAMETER num_thread 1\n"

func ollamaToolTemplate(t testing.TB) string {
	return `TEMPLATE """` + readFile(t, "testdata/tools.gotmpl") + `"""` + "\n"
}
