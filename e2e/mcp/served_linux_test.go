package mcp_test

import (
	"fmt"
	"net/http"
	"slices"
	"sort"
	"strings"
	"sync"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/llmtest"
	"kilogo/internal/sandbox/sandboxtest"
)

func TestServersFollowTheirSettingsAndSwitchesWithoutARestart(t *testing.T) {
	for name, machine := range map[string]sandboxtest.Machine{"this machine": nil, "a container": sandboxtest.Container()} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			model := r.Script(`say None yet.
call lab_env {"text": "WORD"}
expect WORD=[first]
call lab_env {"text": "WORD"}
expect WORD=[first]
say Added.
call lab_env {"text": "WORD"}
expect WORD=[second]
say Changed.
reject-anywhere tool: lab_echo
expect-anywhere tool: lab_env
say Narrowed.
reject-anywhere tool: lab_env
say Off.`)
			cmd := r.ServeCommand()
			client, session := r.Listen(cmd, func() error { return machine.Do(cmd.Start) }).Person()
			turn := func() {
				t.Helper()
				if err := client.Prompt(t.Context(), session, api.Prompt{Text: "go"}); err != nil {
					t.Fatal(err)
				}
			}
			becomes := func(status api.MCPStatus) {
				t.Helper()
				eventually(t, "the server is "+string(status), func() bool {
					return slices.ContainsFunc(client.MCPServers(), func(server api.MCPServer) bool { return server.Status == status })
				})
			}
			turn()
			lab := with(local("serve"), "environment", object{"WORD": "first"})
			configure(r, object{"lab": lab})
			becomes(api.MCPConnected)
			turn()
			breaks := model.Prefix().Breaks
			configure(r, object{"lab": with(lab, "environment", object{"WORD": "second"})})
			if turn(); model.Prefix().Breaks != breaks {
				t.Error("a new value of a variable cost the cache")
			}
			configure(r, object{"lab": with(lab, "disabledTools", []string{"echo"})})
			becomes(api.MCPConnected)
			turn()

			if err := client.DisconnectMCP("lab"); err != nil {
				t.Fatal(err)
			}
			becomes(api.MCPDisabled)
			turn()
			if err := client.ConnectMCP(t.Context(), "lab"); err != nil {
				t.Fatal(err)
			}
			configure(r, object{"lab": with(lab, "enabled", false)})
			becomes(api.MCPDisabled)
			if err := client.ConnectMCP(t.Context(), "other"); err == nil || !strings.Contains(err.Error(), "no MCP server") {
				t.Errorf("an unknown server: %v", err)
			}
		})
	}
}

func TestASearchWaitsForAServerThatIsStillStarting(t *testing.T) {
	r := rig.New(t)
	searching, server := make(chan struct{}), streamable(newServer("1"))
	configure(r, object{"slow": remote(serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		select {
		case <-searching:
			server.ServeHTTP(w, req)
		case <-t.Context().Done():
		}
	})))})
	r.Script("call find_tools {\"query\": \"record\"}\nexpect slow_look_up_record_0\nsay Found.")
	client, session := r.Serve().Person()
	begun := sync.OnceFunc(func() { close(searching) })
	defer client.Subscribe(func(event api.Event) {
		if part := event.Part; part != nil && part.Tool == "find_tools" {
			begun()
		}
	})()
	if err := client.Prompt(t.Context(), session, api.Prompt{Text: "go"}); err != nil {
		t.Fatal(err)
	}
}

func TestServersAndSkillsTogetherAddUnder16KB(t *testing.T) {
	r := rig.New(t)
	model := r.Script("", llmtest.Options{Next: func(*llmtest.Request) llmtest.Step { return llmtest.Say("ok") }})
	client, _ := r.Serve().Person()
	first := func() string {
		session, err := client.Open(api.Target{})
		if err == nil {
			err = client.Prompt(t.Context(), session.ID, api.Prompt{Text: "go"})
		}
		if err != nil {
			t.Fatal(err)
		}
		return string(model.Requests()[len(model.Requests())-1].Body)
	}
	bare := first()
	if t.Logf("the first request of a person's session has %d bytes", len(bare)); len(bare) >= 11_000 || !strings.Contains(bare, "plan_exit") {
		t.Error("want under 11 KB, with the tools for a person")
	}
	for i := range 100 {
		r.Write(fmt.Sprintf(".kilo/skills/topic-%d/SKILL.md", i), "---\ndescription: "+strings.Repeat("Use it for things. ", 20)+"\n---\nText.")
	}
	address := serve(t, streamable(newServer("30")))
	var all []string
	for i := range 30 {
		all = append(all, fmt.Sprint("look_up_record_", i))
	}
	// grows leaves count of the 300 tools switched on.
	grows := func(count int) (growth int, direct bool) {
		servers := object{}
		for i := range 10 {
			servers[fmt.Sprint("server", i)] = with(remote(address), "disabledTools", all[(count+i)/10:])
		}
		configure(r, servers)
		eventually(t, "all have started", func() bool {
			return !slices.ContainsFunc(client.MCPServers(), func(server api.MCPServer) bool { return server.Status != api.MCPConnected })
		})
		body := first()
		if growth = len(body) - len(bare); growth >= 16_000 {
			t.Errorf("%d tools and 100 skills add %d bytes", count, growth)
		}
		return growth, strings.Contains(body, "Looks up a record")
	}
	most := sort.Search(300, func(count int) bool { _, direct := grows(count + 1); return !direct })
	for _, count := range []int{300, most} {
		growth, direct := grows(count)
		if t.Logf("10 servers with %d tools, and 100 skills, add %d bytes", count, growth); direct != (count == most) {
			t.Errorf("%d tools are offered directly: %t", count, direct)
		}
	}
}
