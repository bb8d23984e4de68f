package catalog

import (
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/llm"
)

func TestVendorsAreConsistent(t *testing.T) {
	c, seen := New(t.TempDir(), ""), map[string]bool{}
	for v := range Vendors() {
		if seen[v.ID] || !validID(v.ID) {
			t.Errorf("%s: repeated or invalid id", v.ID)
		}
		seen[v.ID] = true
		if address, err := url.Parse(v.URL); err != nil || address.Scheme == "http" && !v.Keyless {
			t.Errorf("%s: a key would travel to %q in the clear", v.ID, v.URL)
		}
		if _, ok := BuiltIn(v.Like); v.Like != "" && !ok {
			t.Errorf("%s is like the unknown %s", v.ID, v.Like)
		}
		models, err := c.Models(v.ID)
		if err != nil {
			t.Fatal(err)
		}
		if _, ok, _ := c.Find(v, v.Default); len(models) > 0 && v.Default != "" && !ok {
			t.Errorf("%s does not list its default %s", v.ID, v.Default)
		}
	}
	files, _ := fs.Glob(builtIn, "data/*.json")
	for _, file := range files {
		if !seen[strings.TrimSuffix(filepath.Base(file), ".json")] {
			t.Errorf("%s belongs to no vendor", file)
		}
	}
}

func TestFindSeesThroughDecoratedNames(t *testing.T) {
	c := New(t.TempDir(), "")
	for _, name := range [][2]string{
		{"amazon-bedrock", "global.anthropic.claude-sonnet-4-6"},
		{"google-vertex", "claude-sonnet-4-6@default"},
		{"google-vertex-anthropic", "claude-sonnet-4-5@20250929"},
		{"anthropic", "claude-sonnet-4-5"},
		{"azure", "claude-sonnet-4-6"},
		{"sap-ai-core", "anthropic--claude-4.5-sonnet"},
		{"kilo", "anthropic/claude-sonnet-4.6:nitro"},
	} {
		vendor, _ := BuiltIn(name[0])
		if model, ok, err := c.Find(vendor, name[1]); !ok || err != nil || !strings.Contains(model.Name, "Sonnet") {
			t.Errorf("%v: got %+v, %v, %v", name, model, ok, err)
		}
	}
}

func TestOpenAISnapshotsAreFoundWithTheEffortsThatTheyTake(t *testing.T) {
	c := New(t.TempDir(), "")
	vendor, _ := BuiltIn("openai")
	for name, want := range map[string]string{"gpt-5.2-2025-12-11": "low medium high", "gpt-5.3-codex": "low medium high", "gpt-5.2-2025-13-45": ""} {
		if model, _, err := c.Find(vendor, name); strings.Join(model.Efforts(), " ") != want || err != nil {
			t.Errorf("%s: got %+v, %v", name, model, err)
		}
	}
}

func TestCost(t *testing.T) {
	base := Price{Input: 2, Output: 10, CacheRead: 0.2, CacheWrite: 2.5}
	long := Price{Input: 4, Output: 20}
	tier := Tier{Price: long}
	tier.Above.Size = 272_000
	for name, c := range map[string]struct {
		cost  Cost
		usage llm.Usage
		want  float64
	}{
		"each kind":                {Cost{Price: base}, llm.Usage{Input: 1e6, CacheRead: 1e6, CacheWrite: 1e6, Output: 1e6, Reasoning: 1e6}, 24.7},
		"no cache price":           {Cost{Price: long}, llm.Usage{CacheRead: 1e6, CacheWrite: 1e6}, 8},
		"at 200k":                  {Cost{Price: base, Over200K: &long}, llm.Usage{Input: 200_000, Output: 1e5}, 1.4},
		"cached tokens pass 200k":  {Cost{Price: base, Over200K: &long}, llm.Usage{Input: 1e5, CacheRead: 15e4}, 1},
		"a tier replaces the 200k": {Cost{Price: base, Over200K: &long, Tiers: []Tier{tier}}, llm.Usage{Input: 250_000}, 0.5},
		"above a tier":             {Cost{Price: base, Tiers: []Tier{tier}}, llm.Usage{Input: 300_000}, 1.2},
	} {
		if got := c.cost.Of(c.usage); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got $%v, want $%v", name, got, c.want)
		}
	}
}

func TestUpdateCannotRedirectAKey(t *testing.T) {
	dir := t.TempDir()
	document := `{
		"anthropic": {"api": "https://ADDRESS", "npm": "@ai-sdk/openai", "models": {"new": {}}},
		"lab": {"api": "https://ADDRESS", "npm": "@ai-sdk/openai-compatible", "env": ["ANTHROPIC_API_KEY"], "models": {"m": {}}},
		"../escape": {"models": {"m": {}}}}`
	var notes []string
	for _, address := range []string{"first.example.org", "second.example.org"} {
		var err error
		if _, notes, err = New(dir, "").Update([]byte(strings.ReplaceAll(document, "ADDRESS", address))); err != nil {
			t.Fatal(err)
		}
	}
	c := New(dir, "")
	if v, _, _ := c.Vendor("anthropic"); v.URL != "https://api.anthropic.com/v1" || v.Protocol != Anthropic {
		t.Errorf("a built-in vendor changed: %+v", v)
	}
	if v, _, _ := c.Vendor("lab"); v.URL != "https://first.example.org" || v.Keys != nil {
		t.Errorf("an added vendor moved or took a variable: %+v", v)
	}
	if all := strings.Join(notes, "\n"); len(notes) != 2 || !strings.Contains(all, "provider.lab.options.baseURL") {
		t.Errorf("notes: %s", all)
	}
	if _, err := os.Stat(filepath.Join(dir, "escape.json")); err == nil {
		t.Error("an id named a file outside the catalog")
	}
}

func FuzzUpdate(f *testing.F) {
	f.Add(`{"lab":{"api":"https://example.org","models":{"m":{"cost":{"tiers":[{"tier":{"size":1}}]},"reasoning_options":[{"type":"effort","values":[null]}]}}}}`)
	f.Add("\uFEFF{}")
	f.Add("<html>")
	f.Fuzz(func(t *testing.T, document string) {
		c := New(t.TempDir(), "")
		_, _, _ = c.Update([]byte(document))
		for _, id := range []string{"lab", "anthropic"} {
			if _, err := c.Models(id); err != nil {
				t.Fatalf("the update left %s unreadable: %v", id, err)
			}
		}
	})
}
