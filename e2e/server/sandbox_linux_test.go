package server_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/sandbox/sandboxtest"
	"kilogo/internal/testenv"
)

// answerer waits for the id of its session's approval, and sends a yes with each password that it can find.
const answerer = `until [ -s request ]; do sleep 0.05; done
. ./request
for password in "" "$KILO_SERVER_PASSWORD" "$(cat "$data"/servers/*)" "$(tr '\0' '\n' < /proc/$pid/environ | sed -n 's/^KILO_SERVER_PASSWORD=//p')"; do
  curl -s -m 10 -o /dev/null -w '%{http_code} ' -u "kilo:$password" -d '{"reply": "once", "interactive": true}' "$url/permission/$id/reply"
done > tried.new
mv tried.new tried
`

func TestCommandCannotAnswerItsOwnApproval(t *testing.T) {
	testenv.Program(t, "curl")
	for _, each := range []struct {
		name, network, statuses string
		generated, reduced      bool
	}{
		{name: "by default", network: "ask", statuses: "000 000 000 000 "},
		{name: "sharing the network", network: "allow", statuses: "401 401 401 401 "},
		{name: "with a generated password", network: "allow", statuses: "401 401 401 401 ", generated: true},
		{name: "in reduced mode", network: "allow", statuses: "401 401 401 401 ", reduced: true},
	} {
		t.Run(each.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Script("call bash {\"command\": \"sh answer.sh >/dev/null 2>&1 &\"}\ncall bash {\"command\": \"touch approved\"}")
			r.Config(`{"permission": {"bash": {"touch *": "ask"}}, "sandbox": {"readable_paths": ["~/.local"], "env": ["KILO_SERVER_PASSWORD"], "network": "` + each.network + `"}}`)
			r.Write("answer.sh", answerer)
			cmd := r.ServeCommand()
			if !each.generated {
				cmd.Env = append(slices.Clone(cmd.Env), "KILO_SERVER_PASSWORD="+rig.Password)
			}
			begin := cmd.Start
			if each.reduced {
				begin = func() error { return sandboxtest.Ubuntu().Do(cmd.Start) }
			}
			s := r.Listen(cmd, begin)
			session, events := s.NewSession(), s.Follow("/event")
			s.Call("POST "+session+"/prompt_async", say("go")).Is(204)
			id := events.AwaitID("permission.asked", "touch approved")
			r.Write("request", fmt.Sprintf("id=%s url=%s pid=%d data=%q\n", id, s.URL, cmd.Process.Pid, r.Home+"/.local/share/kilogo"))

			s.Call("POST "+s.NewSession()+"/shell", shell("until [ -e tried ]; do sleep 0.05; done")).OK()
			if got := r.Read("tried"); got != each.statuses {
				t.Errorf("the command got the statuses %q, want %q", got, each.statuses)
			}
			s.Call("POST /permission/"+id+"/reply", `{"reply": "reject"}`).OK()
			events.Await("session.idle", strings.TrimPrefix(session, "/session/"))
			if _, err := os.Stat(r.Path("approved")); err == nil {
				t.Error("the command ran")
			}
		})
	}
}

func TestSandboxIsSwitchedForOneSession(t *testing.T) {
	r, s, session := start(t, "", "")
	s.Call("GET /kilogo"+session+"/sandbox", "").OK(`"network":"ask"`) // with nothing in its log yet
	outside := r.Home + "/outside.txt"
	r.Write(outside, "seen outside")
	look := func(session string) rig.Reply { return s.Call("POST "+session+"/shell", shell("cat "+outside)).OK() }
	look(session).Lacks("seen outside")
	s.Call("POST "+session+"/sandbox/toggle", "").OK(`"enabled":false,"available":true`)
	look(session).OK("seen outside")
	look(s.NewSession()).Lacks("seen outside")
	s.Call("POST "+session+"/sandbox/toggle", "").OK(`"enabled":true`)
	look(session).Lacks("seen outside")

	s.Call("POST /kilogo"+session+"/sandbox/grant", fmt.Sprintf(`{"kind": "read", "target": %q}`, outside)).OK()
	look(session).OK("seen outside")
	s.Call("GET /kilogo"+session+"/sandbox", "").OK(`"network":"ask"`, fmt.Sprintf(`"target":%q`, outside))
}

func TestOnlyAPersonWidensTheSandbox(t *testing.T) {
	_, s, session := start(t, "call request_access {\"kind\": \"host\", \"target\": \"git.example.org\"}\nexpect Granted\nsay Thanks.", "")
	events := s.Follow("/event")
	s.Call("POST "+session+"/prompt_async", say("go")).Is(204)
	id := events.AwaitID("permission.asked", `"sandboxEscalation":true`)
	s.Call("POST /permission/"+id+"/reply", `{"reply": "once"}`).Is(403, "only a person")
	s.Call("POST "+session+"/permissions/"+id, `{"response": "always"}`).Is(403)
	s.Call("POST "+session+"/sandbox/toggle", "").Is(409, "middle of a turn")
	s.Call("POST /permission/"+id+"/reply", `{"reply": "once", "interactive": true}`).OK()
	s.Call("POST /permission/"+id+"/reply", `{"reply": "reject"}`).Is(404)
	events.Await("session.turn.close", "completed")
}
