package limits_test

import (
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

// The folders are made unusable in ways that hold for root too.
func TestWhatCannotBeUsedIsNamedWithANextStep(t *testing.T) {
	blocked := func(variable string) maker {
		return func(_ *testing.T, r *rig.Rig) {
			r.Write("../file", "")
			r.Env = append(r.Env, variable+"="+r.Path("../file/below"))
		}
	}
	kiloAuth := file("../home/.local/share/kilo/auth.json", `{"openai": {"type": "passkey", "key": "sk-dummy-unknown"}}`)
	tryAll(t, []crossing{
		{name: "the cache, for the sandbox", given: given(blocked("XDG_CACHE_HOME")), args: words{"sandbox", "exec", "true"}, says: words{"cache folder cannot be written", "XDG_CACHE_HOME"}},
		{name: "the cache, for doctor", given: given(blocked("XDG_CACHE_HOME")), args: words{"doctor"}, says: words{"XDG_CACHE_HOME"}},
		{name: "the data folder, for a key", given: given(blocked("KILOGO_DATA_DIR"), file("in", "sk-dummy-key")), args: words{"auth", "login", "openai"}, stdin: "in", says: words{"KILOGO_DATA_DIR"}},
		{name: "a folder of settings", given: given(link(".roo", ".roo")), goesOn: true, model: told(), says: words{".roo", "are left out", "make the folder readable"}},
		{name: "a credential of Kilo's, in the list", given: given(kiloAuth), args: words{"auth", "list"}, goesOn: true, says: words{"openai    other", "only the types api and oauth"}},
		{name: "a credential of Kilo's, in a run", given: given(kiloAuth), args: words{"run", "-m", "openai/gpt-5", "go"}, says: words{`Kilo's auth.json is not used, as its type is "passkey"`, "kilogo auth login"}},
	})
}

func TestWhatIsTooMuchToShowOrAttachIsNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("", llmtest.Options{Steps: []llmtest.Step{{Expect: words{"passage 19", "tab19"}, Reject: words{"passage 20", "tab20"}, Say: "Noted."}}})
	repository(t, r)
	filled("a", "", "x", 16*mib+1, "")(t, r)
	r.Git("add", "a")
	r.Git("commit", "-qm", "Add")
	r.Write("a", "short")
	s := r.Serve()
	if reply := s.Call("GET /file/status", ""); reply.Status == 200 {
		t.Errorf("got %.200s", reply.Body)
	} else {
		reply.Is(reply.Status, "over 16 MiB")
	}

	filled("lines", "", "needle\n", 1001, "")(t, r)
	var matches []any
	if s.Call("GET /find?pattern=needle", "").Into(&matches); len(matches) != 1000 {
		t.Errorf("%d matches", len(matches))
	}

	events := s.Follow("/event")
	selections := numbered(`{"path": "a", "startLine": 1, "endLine": 1, "text": "passage %d"},`, 21)
	s.Call("POST "+s.NewSession()+"/message", `{"parts": [{"type": "text", "text": "go"}], "editorContext": {"openTabs": [`+numbered(`"tab%d",`, 20)+`"tab20"], "selections": [`+selections[:len(selections)-1]+`]}}`).OK("Noted.")
	events.Await("kilogo.notice", "first 20 of 21 selections")
}
