//go:build unix

package terminal

import (
	"fmt"
	"strings"
	"testing"

	"kilogo/internal/llmtest"
)

const total = "package main\n\n// Total adds up prices.\nfunc Total(prices []int) (sum int) {\n\tfor _, price := range prices {\n\t\tsum -= price\n\t}\n\treturn sum\n}\n"

const repair = `
think The sign looks wrong.
say I will look at **the function** first.
and call read {"filePath": "total.go"}
and call grep {"pattern": "Total"}
call todowrite {"todos": [{"content": "Find the fault", "status": "completed"}, {"content": "Fix the sign", "status": "in_progress"}, {"content": "Check it", "status": "pending"}]}
call edit {"filePath": "total.go", "oldString": "sum -= price", "newString": "sum += price"}
call bash {"command": "seq 9; grep -c -e '-=' total.go"}
usage 24000 300 18000
say "## Fixed\n\n` + "`Total`" + ` subtracted each price, which made every total negative, and no test covered it.\n\n1. Changed the sign\n2. Checked that no other is left\n   - see [the notes](https://example.org/n)\n\n` + "```go\\nsum += price // \\\"was -=\\\"\\n```" + `\n\n| Input | Before | After |\n|---|--:|--:|\n| 2, 3, 4 | -9 | 9 |\n| none | 0 | 0 |"
`

func TestConversation(t *testing.T) {
	w := newWindow(t, repair)
	w.Write("total.go", total)
	w.start().golden("start")
	w.send("fix the total").await("After", idle).golden("conversation").golden("conversation-styled")

	w.press("C-o").await("q closes").write("/func Total").press("Enter").await("4: func Total")
	w.press("q").golden("conversation")

	w.press("C-c").await("Press ctrl+c again").press("C-c").await("To go on: kilogo -s ses_ID", "exit 0, modes same")
	w.width = 60
	w.start("--continue").golden("resumed-60-columns")
}

func TestColors(t *testing.T) {
	const script = `call edit {"filePath": "total.go", "oldString": "sum -= price", "newString": "sum += price"}
say "Now ` + "`+=`" + `."`
	for name, prepare := range map[string]func(*window){
		"dark":     func(w *window) { w.Write(w.Home+"/.config/kilogo/tui.json", `{"background": "dark"}`) },
		"light":    func(w *window) { w.Write(w.Home+"/.config/kilogo/tui.json", `{"background": "light"}`) },
		"no-color": func(w *window) { w.Env = append(w.Env, "NO_COLOR=1") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWindow(t, script)
			w.Write("total.go", total)
			prepare(w)
			w.start("--prompt", "fix it").await("Now", idle).golden(name + "-styled")
		})
	}
}

func lastRequest(w *window) string {
	requests := w.Model.Requests()
	messages := requests[len(requests)-1].Messages
	return messages[len(messages)-1].Text
}

func TestWideTextAndPastesArriveExactly(t *testing.T) {
	long := strings.Repeat("\tline 界\n", 30)
	for name, marked := range map[string]bool{"marked": true, "unmarked": false} {
		t.Run(name, func(t *testing.T) {
			w := newWindow(t, "say Got it.").start()
			w.write("안녕하세요 世界X").press("BSpace", "Left").write("の").press("End").await("안녕하세요 世の界")
			w.until("the cursor in column 19", func() bool { return w.tmux("display", "-p", "#{cursor_x}") == "19\n" })
			w.paste(" first\n\tsecond\n\nlast", marked).await("last")
			want := "안녕하세요 世の界 first\n\tsecond\n\nlast"
			if marked {
				w.paste(long, true).await("[Paste 1: 30 lines]")
				want += long
			}
			// A key that is no text ends an unmarked paste, as a pause would.
			if w.press("Left", "End"); len(w.Model.Requests()) > 0 {
				t.Fatal("something was sent before enter")
			}
			w.press("Enter").await("Got it.")
			if got := lastRequest(w); got != want {
				t.Errorf("the model got %q, want %q", got, want)
			}
		})
	}
}

func TestResizingLosesAndDoublesNothing(t *testing.T) {
	w := newWindow(t, "")
	var want []string
	reply := func(turn int) string {
		var text strings.Builder
		for i := range 30 {
			want = append(want, fmt.Sprintf("<%d.%d>", turn, i))
			fmt.Fprintf(&text, "- item %s is long enough to wrap in a narrow window, but not here\n", want[len(want)-1])
		}
		return text.String()
	}
	w.start()
	const draft = "a draft that is wider than the narrowest of the windows that follow, by far END"
	for turn, size := range [][2]int{{40, 24}, {100, 30}, {33, 14}, {80, 24}} {
		// The reply stalls with its last item, the spinner, a draft and the status line still live.
		w.Model.Add(llmtest.Step{Say: reply(turn) + "\nlive paragraph that goes on for a while, " + strings.Repeat("and on ", 20) + strings.Repeat(" ", 1500), Stall: true})
		w.send(fmt.Sprint("turn ", turn)).await(want[len(want)-1]).write(draft).await("END")
		w.resize(size[0], size[1])
		lastRow := map[int]string{40: "far END", 100: "❯ " + draft, 33: "  that follow, by far END", 80: "  END"}[size[0]]
		w.until("a redraw", func() bool {
			return strings.HasSuffix(w.cursorRow(), lastRow)
		})
		w.press("C-c").awaitGone("END").press("Escape").await(idle)
	}
	shown := w.history()
	for _, text := range append(want, "turn 0", "turn 3", "fake/model", idle) {
		if n := strings.Count(shown, text); n != 1 {
			t.Fatalf("%q is shown %d times:\n%s", text, n, shown)
		}
	}
	if strings.Contains(shown, "Working") || strings.Count(shown, "live paragraph") != 4 {
		t.Errorf("live rows were left behind or lost:\n%s", shown)
	}
}

func TestEscapeSequencesStayText(t *testing.T) {
	w := newWindow(t, `
say "\x1b]0;model\a &#27;[2J"
and call bash {"command": "printf '\\033]2;command\\007\\033[2J\\033[31mred'"}
say done`).start()
	w.send("go").await("done", idle).golden("escapes")
	if title := w.tmux("display", "-p", "#{pane_title}"); title == "model\n" || title == "command\n" {
		t.Errorf("the title became %q", title)
	}
}

func TestSteeringQueueingAndInterrupting(t *testing.T) {
	w := newWindow(t, `
call bash {"command": "echo started; until [ -e go ]; do sleep 0.05; done"}
expect use tabs
reject afterwards
say Steered.
expect afterwards
call bash {"command": "echo forever; sleep 600"}`).start()
	w.send("begin").await("│ started").send("use tabs")
	w.write("afterwards").await("❯ afterwards").press("Tab").golden("steering")
	w.Write("go", "")
	w.await("Steered.", "│ forever").write("never sent").await("❯ never sent").press("Tab").await("Queued: never sent")
	w.press("Escape").await("Interrupted").golden("interrupted")
}

func TestFailedRequestKeepsItsText(t *testing.T) {
	w := newWindow(t, "").start("--model", "nowhere/model")
	w.write("my long message").await("❯ my long").press("Enter").await("✗")
	w.until("the draft", func() bool { return w.cursorRow() == "❯ my long message" })
}

func TestRetryIsShownAndCanBeInterrupted(t *testing.T) {
	w := newWindow(t, "status 429 retry-after=50 slow down").start()
	w.send("go").await("slow down", "trying again in").press("Escape").await("Interrupted", idle).awaitGone("trying again")
}

func TestSubagentProgress(t *testing.T) {
	w := newWindow(t, `
call task {"description": "look around", "prompt": "look", "subagent_type": "explore"}
call glob {"pattern": "*.go"}
hold child
say Nothing here.
say Finished.`).start()
	w.send("explore").await("○ Subagent explore: look around", "1 call · Find *.go")
	w.Model.Release("child")
	w.await("● Subagent explore: look around (1 call)", "Finished.")
}

func TestBrokenReplyIsMarkedAndCompactionNoted(t *testing.T) {
	w := newWindow(t, `
say "First try.\n\nIt goes on.\n\nAnd on, and on, and on, and on, and on, and on, and on, and on, and on, and on."
and cut
think Pondering.
say Second try.
say The gist.`).start()
	w.send("/thinking").await("Reasoning is kept").send("go")
	// The second paragraph stays too if a frame was drawn before the cut.
	w.await("First try.\n\n", "\n\n· That reply broke off, and does not count.\n\n┆ Pondering.\n\nSecond try.\n", idle)
	if shown := w.send("/compact").await("was summarized", idle).history(); strings.Contains(shown, "gist") {
		t.Errorf("the summary is shown as a reply:\n%s", shown)
	}
}

func TestShrinkingBelowALiveTableLeavesNoRows(t *testing.T) {
	w := newWindow(t, "")
	table := "| n | name |\n|---|---|\n"
	for i := range 12 {
		table += fmt.Sprintf("| %d | <row %d> |\n", i, i)
	}
	w.Model.Add(llmtest.Step{Say: table + "| 12 | last" + strings.Repeat(" ", 1500), Stall: true})
	w.height = 40
	w.start().send("go").await("<row 11>").resize(80, 9).awaitGone("<row 2>").press("Escape").await(idle)
	for i := range 12 {
		if shown := w.history(); strings.Count(shown, fmt.Sprintf("<row %d>", i)) != 1 {
			t.Fatalf("row %d is not shown once:\n%s", i, shown)
		}
	}
}
