package wire

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func events(r io.Reader) (all []string, err error) {
	err = Events(r, func(data []byte) error {
		all = append(all, string(data))
		return nil
	})
	return all, err
}

func TestEvents(t *testing.T) {
	long := `"` + strings.Repeat("x", 20000) + `"`
	for stream, want := range map[string][]string{
		"data: {}\n\ndata: [DONE]\n\n":                             {"{}", "[DONE]"},
		"\uFEFFdata:{}\r\n\r\ndata:1":                              {"{}", "1"},
		": ping\n\nevent: a\nid: 1\nretry: 5\nodd\ndata: {}\n\n\n": {"{}"},
		"data: {\ndata: }\n\ndata:\n\n":                            {"{\n}"},
		"data: {}\ndata: {}\n{}\n":                                 {"{}", "{}", "{}"},
		"\n  \n{\n  \"data\": 1\n}":                                {"{\n  \"data\": 1\n}"},
		"error: {}\n\n":                                            {`{"error": {}}`},
		"data: " + long + "\n\n":                                   {long},
	} {
		for _, r := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			if got, err := events(r); err != nil || !slices.Equal(got, want) {
				t.Errorf("%.80q: got %.80q, %v", stream, got, err)
			}
		}
	}
}

func TestBrokenConnectionDeliversNoPartOfAnEvent(t *testing.T) {
	got, err := events(io.MultiReader(strings.NewReader("data: {}\n\ndata: 12"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if !errors.Is(err, io.ErrUnexpectedEOF) || !slices.Equal(got, []string{"{}"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestEndlessEventIsRefused(t *testing.T) {
	for _, end := range []string{"", "\n"} {
		if _, err := events(endless("data: " + strings.Repeat("x", 4000) + end)); err == nil || err.Error() != eventTooLarge().Error() {
			t.Errorf("got %v", err)
		}
	}
}
