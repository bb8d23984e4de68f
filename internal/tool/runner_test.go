package tool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"kilogo/internal/llm"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

type args struct {
	Path  string `json:"path" desc:"Where."`
	Count int    `json:"count,omitempty"`
	Mode  string `json:"mode,omitempty" enum:"a,b"`
}

func define(name string, access func(string) policy.Access, run func(args) string) tool.Tool {
	return tool.New(tool.Spec[args]{
		Name:  name,
		Needs: func(a args) ([]policy.Access, error) { return []policy.Access{access(a.Path)}, nil },
		Run:   func(_ context.Context, a args) (tool.Result, error) { return tool.Result{Text: run(a)}, nil },
	})
}

func runner(tools ...tool.Tool) *tool.Runner {
	return &tool.Runner{Tools: tools, Mask: strings.Clone, Admit: func(context.Context, []policy.Access) error { return nil }}
}

func calls(names ...string) []llm.Block {
	var blocks []llm.Block
	for _, name := range names {
		blocks = append(blocks, llm.Block{Kind: llm.Call, Tool: name, Args: json.RawMessage(`{"path":"p"}`)})
	}
	return blocks
}

func TestReadsRunTogetherAndNeverAcrossAWrite(t *testing.T) {
	version := 0
	var pair sync.WaitGroup
	pair.Add(2)
	// Each read waits for its neighbor, so running them one by one would hang.
	look := define("look", policy.Read, func(args) string { pair.Done(); pair.Wait(); return fmt.Sprint(version) })
	var recorded []string
	change := define("change", policy.Write, func(args) string {
		version++
		pair.Add(2)
		return fmt.Sprint(len(recorded), " recorded")
	})
	_, err := runner(look, change).Run(t.Context(), calls("look", "look", "change", "look", "look"),
		func(_ int, outcome tool.Outcome) error { recorded = append(recorded, outcome.Text); return nil })
	if want := []string{"0", "0", "2 recorded", "1", "1"}; err != nil || !slices.Equal(recorded, want) {
		t.Errorf("recorded %q, %v; want %q", recorded, err, want)
	}
}

func TestNothingRunsOnceRecordingFails(t *testing.T) {
	runs, full := 0, errors.New("disk full")
	change := define("change", policy.Write, func(args) string { runs++; return "" })
	_, err := runner(change).Run(t.Context(), calls("change", "change"), func(int, tool.Outcome) error { return full })
	if !errors.Is(err, full) || runs != 1 {
		t.Errorf("%d calls ran, and the error is %v", runs, err)
	}
}

func TestAPanicIsTheCallsError(t *testing.T) {
	broken := define("broken", policy.Read, func(args) string { panic("boom") })
	outcomes, err := runner(broken).Run(t.Context(), calls("broken", "broken"), func(int, tool.Outcome) error { return nil })
	if err != nil || !strings.Contains(outcomes[1].Text, "boom") || outcomes[1].Succeeded() {
		t.Errorf("got %+v, %v", outcomes, err)
	}
}

func TestArgumentsAreCheckedAgainstTheSchema(t *testing.T) {
	echo := define("echo", policy.Read, func(a args) string { return fmt.Sprint(a) })
	const schema = `{"type":"object","properties":{"path":{"type":"string","description":"Where."},"count":{"type":"integer"},` +
		`"mode":{"type":"string","enum":["a","b"]}},"required":["path"]}`
	if string(echo.Schema) != schema {
		t.Errorf("schema is %s", echo.Schema)
	}
	for input, want := range map[string]string{
		`{"path":"7","count":"3","mode":null}`: "{7 3 }",
		`{"path":null}`:                        `"path" is missing`,
		`{"path":"p","Count":1}`:               `no parameter "Count"`,
		`{"path":1}`:                           "must be of type string",
		`{"path":"p","mode":"c"}`:              "one of a, b",
		`[]`:                                   "one JSON object",
	} {
		call := []llm.Block{{Tool: "echo", Args: json.RawMessage(input)}}
		outcomes, _ := runner(echo).Run(t.Context(), call, func(int, tool.Outcome) error { return nil })
		if !strings.Contains(outcomes[0].Text, want) {
			t.Errorf("%s gave %q, want %q", input, outcomes[0].Text, want)
		}
	}
}
