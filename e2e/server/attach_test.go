package server_test

import (
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

func attached(r *rig.Rig, url string, args ...string) func() rig.Result {
	return r.Start(r.Command(append([]string{"run", "--attach", url, "-p", rig.Password}, args...)...))
}

func TestRunAttached(t *testing.T) {
	r, s, _ := start(t, `
expect attached text
call task {"description": "look", "prompt": "touch it", "subagent_type": "general"}
call bash {"command": "touch made"}
say Touched.
say All done.
expect-anywhere All done.
call bash {"command": "touch refused"}
status 401 wrong key
say Here again.`, `{"permission": {"bash": {"touch *": "ask"}}}`)
	r.Write("a.txt", "attached text")
	result := attached(r, s.URL, "--auto", "--format", "json", "-f", "a.txt", "go")().OK()
	if texts := result.Events("text"); len(texts) != 1 || texts[0].Part.Text != "All done." || r.Read("made") != "" {
		t.Errorf("got %s", result)
	}
	if tools := r.Model.Requests()[0].Tools; slices.Contains(tools, "question") || slices.Contains(tools, "plan_exit") {
		t.Errorf("with nobody to answer, the model was offered %q", tools)
	}
	attached(r, s.URL, "--continue", "more")().Fails("nobody is here to approve it")
	if failures := attached(r, s.URL, "-c", "--format", "json", "more")().Fails().Events("error"); len(failures) != 1 || failures[0].Error.Data.StatusCode != http.StatusUnauthorized {
		t.Errorf("the errors are %v", failures)
	}
	r.Run("run", "--continue", "the server has let go").OK("Here again.")

	r.Run("run", "--attach", s.URL, "x").Fails("KILO_SERVER_PASSWORD")
	attached(r, s.URL, "--no-sandbox", "x")().Fails("the server decides")
	attached(r, s.URL, "-s", "ses_none", "x")().Fails("no such session")
	attached(r, "127.0.0.1", "x")().Fails("such as http://")
	attached(r, r.Model.URL, "x")().Fails("no kilogo server")
}

func TestAttachedRunAnswersOnlyForItsOwnTurn(t *testing.T) {
	r, s, session := start(t, "call bash {\"command\": \"touch theirs\"}\nsay Mine.", `{"permission": {"bash": {"touch *": "ask"}}}`)
	events := s.Follow("/event")
	s.Call("POST "+session+"/prompt_async", say("theirs")).Is(204)
	id := events.AwaitID("permission.asked")
	attached(r, s.URL, "--auto", "mine")().OK("Mine.")
	s.Call("GET /permission", "").OK(id, path.Base(session))
}

func TestAttachedRunIsInterrupted(t *testing.T) {
	r, s, _ := start(t, "stall\nstall", "")
	events := s.Follow("/event")
	cmd := r.Command("run", "--attach", s.URL, "-p", rig.Password, "go")
	wait := r.Start(cmd)
	_ = r.Model.Await(t.Context(), 1) // it fails only once the test has
	_ = cmd.Process.Signal(os.Interrupt)
	wait().Fails("interrupted")
	events.Await("session.turn.close", "interrupted")

	wait = attached(r, s.URL, "go")
	_ = r.Model.Await(t.Context(), 2)
	s.Stop()
	wait().Fails("interrupted")
}

func TestAttachedRunOutlastsADroppedConnection(t *testing.T) {
	r, s, _ := start(t, "hold cut\nsay Nothing was lost.", "")
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer relay.Close()
	streams := make(chan net.Conn, 8)
	go func() {
		for client, err := relay.Accept(); err == nil; client, err = relay.Accept() {
			if server, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://")); err == nil {
				go func() { _, _ = io.Copy(server, spy{client, streams}); server.Close() }()
				go func() { _, _ = io.Copy(client, server); client.Close() }()
			}
		}
	}()
	wait := attached(r, "http://"+relay.Addr().String(), "go")
	_ = r.Model.Await(t.Context(), 1) // it fails only once the test has
	(<-streams).Close()
	r.Model.Release("cut")
	if got := wait().OK().Stdout; got != "Nothing was lost.\n" {
		t.Errorf("the answer is %q", got)
	}
}

// spy reports a connection that asks for events.
type spy struct {
	conn    net.Conn
	streams chan<- net.Conn
}

func (s spy) Read(data []byte) (int, error) {
	n, err := s.conn.Read(data)
	if strings.HasPrefix(string(data[:n]), "GET /global/event") {
		s.streams <- s.conn
	}
	return n, err
}
