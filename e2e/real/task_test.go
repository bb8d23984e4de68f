//go:build e2e && unix

package real

import (
	"testing"

	"kilogo/internal/api"
)

const sumTest = `. ./sum.sh
if [ "$(sum 2 3)" != 5 ]; then echo "FAIL: sum 2 3 is $(sum 2 3), want 5"; exit 1; fi
echo PASS
`

// BenchmarkFixAFailingTest reports how far real models get with a one-character fix, on Ollama with
// kilogo's defaults. The second request says what to do, call by call.
func BenchmarkFixAFailingTest(b *testing.B) {
	for _, size := range []string{"135M", "1.7B"} {
		b.Run(size, func(b *testing.B) {
			s := startOllama(b, 8192, part(b, "models/SmolLM2-"+size+"-Instruct.gguf"), oneThread)
			b.Run("unaided", func(b *testing.B) { attempt(b, s, "Fix the failing test. It runs with `sh test.sh`.") })
			b.Run("guided", func(b *testing.B) {
				attempt(b, s, "Call the read tool on the file sum.sh.",
					"Call the edit tool on the file sum.sh to replace `$1 - $2` with `$1 + $2`.",
					"Call the bash tool to run `sh test.sh`.")
			})
		})
	}
}

func attempt(b *testing.B, s *server, requests ...string) {
	for b.Loop() {
		u := newUser(b, s)
		u.Env = append(u.Env, "KILO_EXPERIMENTAL_OUTPUT_TOKEN_MAX=200")
		u.Write("sum.sh", "sum() { echo $(($1 - $2)); }\n")
		u.Write("test.sh", sumTest)
		var story []string
		completed, failed := 0, 0
		for _, request := range requests {
			done := u.observe("--continue", "--max-steps", "6", request)
			if len(done.steps) == 0 {
				b.Fatalf("the model never replied: %s", done.Result)
			}
			for _, event := range done.Events("text", "tool_use") {
				state := event.Part.State
				switch {
				case state == nil:
					story = append(story, event.Part.Text)
					continue
				case state.Status == api.Completed:
					completed++
				default:
					failed++
				}
				story = append(story, "call "+event.Part.Tool+" "+string(state.Input)+": "+state.Output+state.Error)
			}
		}
		b.Logf("%q", story)
		// The model may have written the script, so it runs in the sandbox.
		fixed := 0.0
		if u.Read("test.sh") == sumTest && u.Run("sandbox", "exec", "--", "sh", "test.sh").Code == 0 {
			fixed = 1
		}
		b.ReportMetric(float64(completed), "calls-completed")
		b.ReportMetric(float64(failed), "calls-failed")
		b.ReportMetric(fixed, "fixed")
	}
}
