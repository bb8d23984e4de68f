package clip

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kilogo/internal/testenv"
)

// What is shown, with what the note says was cut, is the whole stream; and the file holds it.
func TestOutputAccountsForEveryByte(t *testing.T) {
	note := regexp.MustCompile(`\[(\d+) bytes cut from lines \d+-\d+\. Read or grep the whole output in (.*)\]\n`)
	spill := &Spill{Dir: t.TempDir()}
	testenv.Property(t, func(t *rapid.T) {
		limits := Limits{rapid.IntRange(1, 12).Draw(t, "lines"), rapid.IntRange(1, 80).Draw(t, "bytes")}
		chunks := rapid.SliceOf(rapid.StringOf(rapid.SampledFrom([]rune("abé世\n")))).Draw(t, "chunks")
		out, whole := NewOutput(limits, spill), strings.Join(chunks, "")
		for _, chunk := range chunks {
			_, _ = io.WriteString(out, chunk)
		}
		text, truncated := out.Close()
		fits := len(whole) <= limits.Bytes && len(slices.Collect(strings.Lines(whole))) <= limits.Lines
		if truncated == fits || fits && text != whole {
			t.Fatalf("got %q, truncated %v", text, truncated)
		}
		if fits {
			return
		}
		parts, found := note.Split(text, 2), note.FindStringSubmatch(text)
		head, tail := parts[0], parts[1]
		if found[1] != fmt.Sprint(len(whole)-len(head)-len(tail)) { // the note starts a line of its own
			head = strings.TrimSuffix(head, "\n")
		}
		saved, _ := os.ReadFile(found[2])
		if !strings.HasPrefix(whole, head) || !strings.HasSuffix(whole, tail) || string(saved) != whole ||
			found[1] != fmt.Sprint(len(whole)-len(head)-len(tail)) || len(head+tail) > limits.Bytes ||
			strings.Count(head+tail, "\n") > limits.Lines {
			t.Fatalf("got %q", text)
		}
	})
}

func TestHugeOutputTakesLittleMemoryAndDisk(t *testing.T) {
	spill := &Spill{Dir: filepath.Join(t.TempDir(), "spill"), FileMB: 3}
	if text, _ := NewOutput(Limits{}, spill).Close(); text != "" || spill.ready {
		t.Fatal("the folder was made before it was needed")
	}
	chunk := []byte(strings.Repeat("x", 64<<10))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	out := NewOutput(Limits{}, spill)
	for range 1 << 30 / len(chunk) {
		_, _ = out.Write(chunk)
	}
	text, _ := out.Close()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 2<<20 {
		t.Errorf("allocated %d bytes", used)
	}
	info, err := os.Stat(spill.files[0].file.Name())
	if err != nil || info.Size() != 3<<20 || !strings.Contains(text, "The first 3 MiB are in ") {
		t.Errorf("saved %v, %v; note %q", info, err, strings.Trim(text, "x"))
	}
}

func TestFullSpillDropsTheOldest(t *testing.T) {
	spill := &Spill{Dir: t.TempDir()}
	for range 6 {
		f := spill.create()
		f.size = maxSpillTotal / 4
		f.close()
	}
	if entries, _ := os.ReadDir(spill.Dir); len(entries) != 4 {
		t.Errorf("%d files remain", len(entries))
	}
}

func TestFailureToSaveIsReported(t *testing.T) {
	out := NewOutput(Limits{Bytes: 6}, &Spill{Dir: t.TempDir(), Created: func(string) error { return errors.New("no grant") }})
	_, _ = io.WriteString(out, "start, and the end")
	if text, _ := out.Close(); !strings.Contains(text, "failed (no grant)") || !strings.HasSuffix(text, " end") {
		t.Errorf("got %q", text)
	}
}

func TestLineReader(t *testing.T) {
	lines := NewLineReader(Decode(strings.NewReader("\ufeffa\r\n\xe9\nabcé d\n"+strings.Repeat("x", 9000)+"\n\nend")), 4)
	var got []string
	for line, err := lines.Next(); err == nil; line, err = lines.Next() {
		got = append(got, line)
	}
	if want := []string{"a", "\uFFFD", "abcé[2 bytes cut]", "xxxx[8996 bytes cut]", "", "end"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestCutsLeaveCredentialsWholeOrOut(t *testing.T) {
	const key = "@@-@@@@_@@@@/@@@@+@@@@="
	spill := &Spill{Dir: t.TempDir()}
	for shift := range 40 {
		line := strings.Repeat(" ", shift) + strings.Repeat(`{"key":"`+key+`"},`, 300)
		out := NewOutput(Limits{Bytes: 200 + shift}, spill)
		_, _ = io.WriteString(out, line)
		clipped, _ := out.Close()
		read, _ := NewLineReader(strings.NewReader(line), 100).Next()
		for _, text := range []string{clipped, read, Line(line, 3000, 100)} {
			if !strings.Contains(text, key) || strings.Contains(strings.ReplaceAll(text, key, ""), "@") {
				t.Fatalf("got %q", text)
			}
		}
	}
}

func TestEndingCutsOnlyWhatDoesNotFit(t *testing.T) {
	for stream, want := range map[string]string{"panic: x\n": "panic: x", "a long first line\nthe second\n": "the second"} {
		tail := Tail{Size: 16}
		tail.Add([]byte(stream))
		if got := tail.Ending(Limits{Lines: 5, Bytes: 16}); got != want {
			t.Errorf("%q ends in %q, want %q", stream, got, want)
		}
	}
}
