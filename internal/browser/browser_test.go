package browser

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestPipeFraming(t *testing.T) {
	want := []string{"a", strings.Repeat("b", 10_000), "c"}
	stream := strings.Join(want, "\x00") + "\x00cut short"
	for _, reader := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
		link := overPipe(struct {
			io.Reader
			io.Writer
		}{reader, new(bytes.Buffer)}, nil)
		var got []string
		for data, err := link.read(); err == nil; data, err = link.read() {
			got = append(got, string(data))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %.20q", got)
		}
	}
}

func TestAFloodOfLoggingKeepsTheError(t *testing.T) {
	in := &instance{filesHost: "files.localhost"}
	in.log(problem, "broken")
	in.log(problem, "broken")
	for i := range 10 * maxEntries {
		in.log(chatter, fmt.Sprint("tick ", i))
	}
	if report := in.takeReport(); !slices.Equal(report.Errors, []string{"broken (2 times)"}) || len(in.entries) != maxEntries {
		t.Errorf("got %+v, with %d entries", report, len(in.entries))
	}
	if again := in.takeReport(); len(again.Errors)+again.Others != 0 {
		t.Errorf("reported twice: %+v", again)
	}
}

func TestKeys(t *testing.T) {
	for chord, want := range map[string]string{
		"enter": `Enter 13 0 "\r"`, "Control+a": "a 65 2 <nil>", "shift+a": `A 65 8 "A"`, "Ctrl+Shift+Tab": "Tab 9 10 <nil>", "down": "ArrowDown 40 0 <nil>",
		"+": `+ 0 0 "+"`, "Control++": "+ 0 2 <nil>", "é": `é 0 0 "é"`, "Z": `Z 90 0 "Z"`, "Space": `  32 0 " "`, "F5": "F5 116 0 <nil>",
		"": "", "hello": "", "Hyper+a": "", "Control+": "",
	} {
		got := ""
		if event, err := keyEvent(chord); err == nil {
			got = fmt.Sprintf("%s %d %d %#v", event["key"], event["windowsVirtualKeyCode"], event["modifiers"], event["text"])
		}
		if got != want {
			t.Errorf("%q is %s, want %s", chord, got, want)
		}
	}
}

func TestConsolePlaceholders(t *testing.T) {
	for given, want := range map[string]string{
		"%cBold%s: %d|color: red|!|3|more": "Bold!: 3 more", "100%|done": "100% done", "5%% é%é|x": "5% é%é x", "%s and %s|one": "one and %s",
	} {
		var args []value
		for arg := range strings.SplitSeq(given, "|") {
			args = append(args, value{Description: arg})
		}
		if got := format(args); got != want {
			t.Errorf("%s gives %q, want %q", given, got, want)
		}
	}
}
