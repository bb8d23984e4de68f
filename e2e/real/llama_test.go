//go:build e2e && unix

package real

import (
	"testing"
)

func TestLlamaIsDiscoveredWithItsWindow(t *testing.T) {
	t.Parallel()
	// A request gets one slot's share of the context, which is also not what the model was trained for.
	s := startLlama(t, "--ctx-size", "12288", "--parallel", "2", "--predict", "48")
	discover(t, newUser(t, s), "llamacpp/smol", 6144)
}

func TestLlamaServesAResumedTurnFromItsCache(t *testing.T) {
	t.Parallel()
	s := startLlama(t, "--chat-template-file", "testdata/tools.jinja")
	inEachProtocol(t, s, func(t *testing.T, u *user, p protocol) {
		counted := func(args ...string) turn {
			readBefore, writtenBefore := s.llamaCounts(t)
			done := u.ask(p, args...)
			read, written := s.llamaCounts(t)
			if read, written = read-readBefore, written-writtenBefore; done.steps[0].Input != read || done.steps[0].Output != written {
				t.Errorf("kilogo reports %+v, but the server read %d tokens and wrote %d", done.steps[0], read, written)
			}
			return done
		}
		first := counted(u.model(), question)
		second := counted("--continue", "And of Italy?")
		if cached, before := second.steps[0].Cache.Read, prompt(first.steps[0]); cached < before {
			t.Errorf("%d tokens came from the cache, want all %d of the first request", cached, before)
		}
	})
}

func TestLlamaCallsTools(t *testing.T) {
	t.Parallel()
	inEachProtocol(t, startLlama(t, "--chat-template-file", "testdata/tools.jinja"), callANativeTool)
}

func TestLlamaCallsToolsInTextWhenItsTemplateHasNone(t *testing.T) {
	t.Parallel()
	callAToolInText(t, startLlama(t))
}

func TestLlamasRefusalOfALongRequestLeadsToCompaction(t *testing.T) {
	t.Parallel()
	inEachProtocol(t, startLlama(t, "--ctx-size", "2048"), outgrow)
}

func TestLlamaReportsAReplyThatIsCutOff(t *testing.T) {
	t.Parallel()
	inEachProtocol(t, startLlama(t), beCutOff)
}
