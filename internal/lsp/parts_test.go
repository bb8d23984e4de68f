package lsp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"pgregory.net/rapid"

	"kilogo/internal/testenv"
)

func FuzzReadFrame(f *testing.F) {
	for _, seed := range []string{
		"Content-Length: 2\r\n\r\n{}", "banner\ncontent-length:2\nContent-Type: x\n\n{}", "Content-Length: -1\r\n\r\n",
		"Content-Length: 99999999999999999999\r\n\r\n", "Content-Length: 9\r\n\r\n{}", "İİİContent-Length: 0\n\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for in := bufio.NewReader(bytes.NewReader(data)); ; {
			body, err := readFrame(in)
			if err != nil {
				break
			}
			if !bytes.Contains(data, body) {
				t.Fatalf("%q is not in the input", body)
			}
		}
		// Whatever a message holds, it comes back whole, also byte by byte.
		framed, _ := frame(string(data))
		want, _ := json.Marshal(string(data))
		in := bufio.NewReader(iotest.OneByteReader(bytes.NewReader(slices.Repeat(framed, 2))))
		for range 2 {
			if got, err := readFrame(in); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("got %q, %v", got, err)
			}
		}
	})
}

func TestEndlessOutputIsNoProtocol(t *testing.T) {
	for _, piece := range []string{"x", "a log line\n"} {
		if _, err := readFrame(bufio.NewReader(strings.NewReader(strings.Repeat(piece, 2*maxHeader)))); !errors.Is(err, errNoProtocol) {
			t.Errorf("%q: %v", piece, err)
		}
	}
	if _, err := readFrame(bufio.NewReader(strings.NewReader("Content-Length: 9\r\n\r\n{}"))); !errors.Is(err, io.EOF) {
		t.Errorf("a cut message: %v", err)
	}
}

func TestColumnsAndUnits(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		runes := rapid.SliceOf(rapid.SampledFrom([]rune("a\té€😀"))).Draw(t, "line")
		column := rapid.IntRange(1, len(runes)+1).Draw(t, "column")
		units := unitsBefore(string(runes), column)
		if want := len(utf16.Encode(runes[:column-1])); units != want || columnAt(string(runes), units) != column {
			t.Fatalf("%d units, want %d; back at column %d", units, want, columnAt(string(runes), units))
		}
	})
}

// However lines are added, removed and reordered, the errors on the added ones are reported, less
// one for each of the same kind that went.
func TestNewErrorsAreTheSurplus(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		surplus := map[string]int{}
		draw := func(name string, sign int) snapshot {
			var findings []finding
			for line, kind := range rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "c"})).Draw(t, name) {
				surplus[kind] += sign
				message := fmt.Sprintf("%s, as at a.go:%d", kind, line)
				findings = append(findings, finding{at: position{Line: line}, message: message, line: rapid.SampledFrom([]string{"x", "y"}).Draw(t, "text")})
			}
			return snapshot{"file": findings}
		}
		for _, f := range newErrors(draw("before", -1), draw("after", 1))["file"] {
			if surplus[f.message[:1]]--; surplus[f.message[:1]] < 0 {
				t.Fatalf("%v is not new", f)
			}
		}
		for kind, missed := range surplus {
			if missed > 0 {
				t.Fatalf("%d of %s were missed", missed, kind)
			}
		}
	})
}
