package limits_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
	"kilogo/internal/testenv"
)

func TestSlowAnswersAreGivenUp(t *testing.T) {
	onlyIfAsked(t)
	painter := httptest.NewServer(silent(""))
	t.Cleanup(painter.Close)
	const beginAgain = "minutes; begin it again"
	tryAll(t, []crossing{
		{name: "instructions", given: given(server(asInstructions, silent("A start"))), goesOn: true, model: told(), says: words{"within 10s; try again"}},
		{name: "skills", given: given(server(`{"skills": {"urls": [%q]}}`, silent(""))), goesOn: true, model: told(), says: words{"skills.urls", "within 30s; try again"}},
		{
			name: "an image", args: words{"run", "--allow-host", painter.Listener.Addr().String(), "go"}, goesOn: true,
			given: given(settings(`{"provider": {"openrouter": {"options": {"baseURL": "` + painter.URL + `", "apiKey": "sk-dummy-image"}}},
				"experimental": {"image_generation": true, "image_generation_model": "lab/painter"}}`)),
			model: calls("generate_image", `{"prompt": "a fox", "path": "fox.png"}`, "within 5m0s; try again"),
		},
		{name: "git", given: given(repository, file("a", "new"), stuckGit), args: words{"commit-message"}, says: words{"git did not answer within 10s", "git status"}},
		{name: "git, for blame", given: given(repository, stuckGit), args: words{"blame", "HEAD"}, says: words{"git did not answer within 10s"}},
		{
			name: "the keychain", given: given(silentKeychain, file("in", "sk-dummy-key")), args: words{"auth", "login", "fake"}, stdin: "in",
			goesOn: true, says: words{"did not answer within a minute", "auth.json"},
		},
		{
			name: "a sign-in to an MCP server", args: words{"mcp", "auth", "m"}, says: words{"within 10 " + beginAgain},
			given: given(server(`{"mcp": {"m": {"type": "remote", "url": "%s/mcp"}}}`, replies(http.StatusUnauthorized, map[string]string{
				"/.well-known/oauth-protected-resource/mcp": `{"resource": "$URL/mcp", "authorization_servers": ["$URL"]}`,
				"/.well-known/oauth-authorization-server": `{"issuer": "$URL", "authorization_endpoint": "$URL/authorize", "token_endpoint": "$URL/token",
					"registration_endpoint": "$URL/register", "code_challenge_methods_supported": ["S256"]}`,
				"/register": `{"client_id": "registered"}`,
			}))),
		},
		{
			name: "a sign-in to ChatGPT", args: words{"auth", "login", "openai", "-m", "ChatGPT Pro/Plus (browser)"}, says: words{"within 15 " + beginAgain},
			given: given(server(`{"provider": {"openai": {"options": {"issuer": %q, "chatgptURL": %[1]q, "callbackPort": 0}}}}`, http.NotFoundHandler())),
		},
		{
			name: "an unused browser", given: given(needs("chromium"), file("a.html", "<h1>Shown</h1>")), goesOn: true,
			steps: func(r *rig.Rig) []llmtest.Step {
				return []llmtest.Step{
					browse(`"action": "navigate", "url": "file://` + r.Path("a.html") + `"`),
					{Expect: words{"Shown"}, Calls: []llmtest.Call{{Name: "bash", Args: `{"command": "sleep 615", "timeout": 700000}`}}},
					browse(`"action": "snapshot"`),
					told("closed after 10 minutes without use; navigate again")[0],
				}
			},
		},
	})
}

func TestSlowModelIsAskedAgain(t *testing.T) {
	onlyIfAsked(t)
	silentOnce := func(_ *testing.T, r *rig.Rig) { r.Script("hold forever\nsay late\nsay Awake") }
	// The name exists only behind the proxy, which is the scripted model itself.
	hosted := func(_ *testing.T, r *rig.Rig) {
		r.Config(`{"provider": {"fake": {"options": {"baseURL": "http://llm.corp.invalid/v1"}}}}`)
		r.Env = append(r.Env, "HTTP_PROXY="+strings.TrimSuffix(r.Model.URL, "/v1"))
	}
	tryAll(t, []crossing{
		{name: "hosted", given: given(silentOnce, hosted), goesOn: true, says: words{"silent for 5m0s", "headerTimeout", "Awake"}},
		{name: "at a private address", given: given(silentOnce), goesOn: true, says: words{"silent for 30m0s", "headerTimeout", "Awake"}},
	})
}

func TestSlowCommandOfTheUserIsKilled(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	r := rig.New(t)
	r.Script("")
	s := cappedServer(r)
	s.Client.Timeout = timeCap()
	shell := "POST /session/" + s.Call("POST /session", "{}").ID() + "/shell"
	s.Call(shell, `{"command": "echo so-far-$((1+1)); sleep 7200"}`).OK("so-far-2", "timed out after 3600000 ms", "background_process")
	s.Call(shell, `{"command": "echo next-$((1+1))"}`).OK("next-2")
}

func TestSlowTranscriptionIsGivenUp(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	r := rig.New(t)
	server(`{"experimental": {"speech_to_text_base_url": %q}}`, silent(""))(t, r)
	s := cappedServer(r)
	s.Client.Timeout = timeCap()
	s.Call("POST /kilo/audio/transcriptions", `{"input_audio": {"data": "c291bmQ=", "format": "webm"}}`).Is(400, "within 10m0s; try again")
}

func TestSlowSignInThroughTheServerIsGivenUp(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	gateway := httptest.NewServer(replies(http.StatusAccepted, map[string]string{
		"/api/device-auth/codes": `{"code": "AB-12", "verificationUrl": "$URL/approve", "expiresIn": 7200}`,
	}))
	t.Cleanup(gateway.Close)
	r := rig.New(t)
	r.Env = append(r.Env, "KILO_API_URL="+gateway.URL)
	s := cappedServer(r)
	s.Client.Timeout = timeCap()
	s.Call("POST /kilogo/provider/kilo/signin", `{"method": "device"}`).OK("AB-12")
	s.Call("POST /kilogo/provider/kilo/signin/wait", "").Is(400, "within 15 minutes; begin it again")
}

func cappedServer(r *rig.Rig) *rig.Server {
	cmd := capped(context.Background(), r, "serve") // the rig ends it
	return r.Listen(cmd, cmd.Start)
}

func browse(fields string) llmtest.Step {
	return llmtest.Use("call_tool", `{"name": "browser", "arguments": {`+fields+`}}`)
}

// silent sends start, if there is one, and then nothing until the client hangs up.
func silent(start string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then is a hang-up noticed
		if start != "" {
			fmt.Fprint(w, start)
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	}
}

// replies answers each path with its JSON, in which $URL is the server's address, and any other with a status.
func replies(otherwise int, bodies map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, known := bodies[r.URL.Path]
		if !known {
			w.WriteHeader(otherwise)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, strings.ReplaceAll(body, "$URL", "http://"+r.Host))
	}
}

func stuckGit(t *testing.T, r *rig.Rig) { program("git", "exec sleep 600")(t, r) }

// silentKeychain is a session bus on which nobody answers.
func silentKeychain(t *testing.T, r *rig.Rig) {
	dir, err := os.MkdirTemp("", "bus") // the test's own folder is too long a path for a socket
	testenv.Must(t, err)
	bus, err := net.Listen("unix", filepath.Join(dir, "bus"))
	testenv.Must(t, err)
	t.Cleanup(func() { bus.Close(); os.RemoveAll(dir) })
	r.Env = append(r.Env, "KILOGO_KEYCHAIN=", "DBUS_SESSION_BUS_ADDRESS=unix:path="+bus.Addr().String())
}
