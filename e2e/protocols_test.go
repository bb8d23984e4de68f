package e2e

import (
	"fmt"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

var protocolsPackages = map[string]string{
	"chat": "openai-compatible", "responses": "openai", "anthropic": "anthropic", "gemini": "google", "bedrock": "amazon-bedrock",
}

// protocolsRig has a provider for each protocol, all on one scripted model: "lab-chat/chat" and so on.
func protocolsRig(t *testing.T, script string) *rig.Rig {
	r := rig.New(t)
	r.Script(script)
	var providers []string
	for name, pkg := range protocolsPackages {
		providers = append(providers, fmt.Sprintf(`"lab-%s": {"npm": "@ai-sdk/%s", "options": {"baseURL": %q, "apiKey": %q},
			"models": {%[1]q: {"reasoning": true}, "plain": {"tool_call": false}}}`, name, pkg, r.Model.URL, rig.APIKey))
	}
	r.Config(`{"provider": {` + strings.Join(providers, ",") + `}}`)
	r.Write("note.txt", "a <b> & c\n")
	return r
}

func TestProtocolsResumeSendsTheSameBytes(t *testing.T) {
	for name := range protocolsPackages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := protocolsRig(t, `
				think "Is 1 < 2 & \u2028 so?"
				call read {"filePath": "note.txt"}
				and call bash {"command": "cat <note.txt >copy.txt && echo \u00e9"}
				and call read {"filePath": broken}
				expect a <b> & c
				expect not valid JSON
				think Enough.
				say Copied.
				expect-anywhere Is 1 < 2
				say Still here.`)
			model := "lab-" + name + "/" + name
			r.Run("run", "--model", model, "copy the note").OK("Copied.")
			r.Run("run", "--model", model, "--continue", "and now?").OK("Still here.")
			if last := r.Model.Requests()[2]; last.Protocol != name || r.Model.Prefix().Breaks != 0 || r.Read("copy.txt") != "a <b> & c\n" {
				t.Errorf("%d prefix breaks; the last request, in %s:\n%s", r.Model.Prefix().Breaks, last.Protocol, last.Body)
			}
		})
	}
}

func TestProtocolsShareOneConversation(t *testing.T) {
	t.Parallel()
	order := []string{"anthropic", "gemini", "responses", "bedrock", "chat", "anthropic"}
	var script string
	for i, name := range order {
		script += fmt.Sprintf("think In %s.\ncall bash {\"command\": \"echo %d\"}\nsay Turn %[2]d.\n", name, i)
	}
	r := protocolsRig(t, script+`reject-anywhere tool: bash
		expect-anywhere Turn 5.
		say <tool_call>{"name": "read", "arguments": {"filePath": "note.txt"}}</tool_call>
		expect a <b> & c
		say Read as text.`)
	args := []string{"run", "go on"}
	for i, name := range order {
		r.Run(append(args, "--model", "lab-"+name+"/"+name)...).OK(fmt.Sprint("Turn ", i))
		args = []string{"run", "go on", "--continue"}
	}
	r.Run(append(args, "--model", "lab-chat/plain")...).OK("Read as text.")
}

func TestProtocolsRetriesAreVisibleAndRunNoHalfCall(t *testing.T) {
	t.Parallel()
	r := protocolsRig(t, `
		status 429 retry-after=0.01 Slow down.
		say First try.
		and call bash {"command": "touch half; true"}
		and cut
		reject-anywhere First try.
		say Second try.`)
	result := r.Run("run", "--format", "json", "go").OK()
	if len(result.Events("retry")) != 2 || len(result.Events("text")) != 1 || len(result.Events("tool_use")) != 0 {
		t.Errorf("want two retries, one text and no call:\n%v", result)
	}
}

func TestProtocolsHopelessFailuresEndTheRun(t *testing.T) {
	for says, script := range map[string]string{
		"Back next week": "status 429 retry-after=604800 Back next week.",
		"No money left":  `status 429 {"error": {"message": "No money left.", "code": "insufficient_quota"}}`,
		"Gave up":        strings.Repeat("status 503 retry-after=0.001\n", 8),
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			protocolsRig(t, script).Run("run", "go").Fails(says)
		})
	}
}
