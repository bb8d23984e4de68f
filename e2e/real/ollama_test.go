//go:build e2e && unix

package real

import (
	"regexp"
	"strconv"
	"testing"
)

func TestOllamaIsDiscoveredWithItsWindow(t *testing.T) {
	t.Parallel()
	// The model was trained for 8192. The stop keeps its reply to a sentence.
	s := startOllama(t, 6000, part(t, smallModel), oneThread+`PARAMETER stop "."`)
	discover(t, newUser(t, s), "ollama/smol:latest", 6000)
}

func TestOllamaServesAResumedTurnFromItsCache(t *testing.T) {
	t.Parallel()
	s := startOllama(t, 4096, part(t, smallModel), oneThread+ollamaToolTemplate(t))
	inEachProtocol(t, s, func(t *testing.T, u *user, p protocol) {
		first := u.ask(p, u.model(), question)
		second := u.ask(p, "--continue", "And of Italy?")
		// Ollama tells of its cache only in its log.
		loads := regexp.MustCompile(`"loading cache slot".* prompt=(\d+) used=(\d+)`).FindAllStringSubmatch(readFile(t, s.logFile), -1)
		if len(loads) == 0 {
			t.Fatal("the log does not tell of the cache")
		}
		size, _ := strconv.Atoi(loads[len(loads)-1][1])
		cached, _ := strconv.Atoi(loads[len(loads)-1][2])
		if reported := prompt(second.steps[0]); reported != size {
			t.Errorf("kilogo reports a request of %d tokens, but the server read %d", reported, size)
		}
		if before := prompt(first.steps[0]); cached < before {
			t.Errorf("%d tokens came from the cache, want all %d of the first request", cached, before)
		}
	})
}

func TestOllamaCallsTools(t *testing.T) {
	t.Parallel()
	inEachProtocol(t, startOllama(t, 4096, part(t, smallModel), oneThread+ollamaToolTemplate(t)), callANativeTool)
}

func TestOllamaCallsToolsInTextWhenItsTemplateHasNone(t *testing.T) {
	t.Parallel()
	callAToolInText(t, startOllama(t, 4096, part(t, smallModel), oneThread))
}

// In its other protocols, Ollama would drop the first message and answer as if all were well.
func TestOllamasRefusalOfALongRequestLeadsToCompaction(t *testing.T) {
	t.Parallel()
	u := newUser(t, startOllama(t, 2048, part(t, smallModel), oneThread))
	u.speak(native)
	outgrow(t, u, native)
}

func TestOllamaReportsAReplyThatIsCutOff(t *testing.T) {
	t.Parallel()
	inEachProtocol(t, startOllama(t, 4096, part(t, smallModel), oneThread), beCutOff)
}
