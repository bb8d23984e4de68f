// Command generate converts Catwalk's model lists into the catalog's built-in files, so that the
// program neither links Catwalk nor parses more than one vendor's list. Run it with go generate.
//
// It reads the lists as files. Importing Catwalk would raise this module's Go version to Catwalk's.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kilogo/internal/catalog"
)

const source = "charm.land/catwalk@v0.52.86" // data/LICENSE names it too

type list struct {
	ID     string
	Models []entry
}

type entry struct {
	ID, Name           string
	CostPer1MIn        float64  `json:"cost_per_1m_in"`
	CostPer1MOut       float64  `json:"cost_per_1m_out"`
	CostPer1MInCached  float64  `json:"cost_per_1m_in_cached"`
	CostPer1MOutCached float64  `json:"cost_per_1m_out_cached"`
	ContextWindow      int      `json:"context_window"`
	DefaultMaxTokens   int      `json:"default_max_tokens"`
	CanReason          bool     `json:"can_reason"`
	ReasoningLevels    []string `json:"reasoning_levels"`
	SupportsImages     bool     `json:"supports_attachments"`
}

// renamed maps Catwalk's vendor ids to ours, where they differ.
var renamed = map[string]string{
	"gemini": "google", "bedrock": "amazon-bedrock", "bedrock-europe": "amazon-bedrock",
	"vertexai": "google-vertex", "fireworks": "fireworks-ai", "ionet": "io-net",
	"moonshot": "moonshotai", "minimax-china": "minimax-cn", "zai": "zai-coding-plan",
	"zhipu": "zhipuai", "zhipu-coding": "zhipuai-coding-plan", "alibaba-singapore": "alibaba",
}

func main() {
	providers, err := download()
	if err != nil {
		log.Fatal(err)
	}
	dated := regexp.MustCompile(`-(\d{8})$`)
	lists := map[string]map[string]catalog.Model{}
	for _, provider := range providers {
		for _, model := range provider.Models {
			vendor, id := provider.ID, model.ID
			if ours, ok := renamed[provider.ID]; ok {
				vendor = ours
			}
			if vendor == "google-vertex" && strings.HasPrefix(id, "claude") {
				vendor, id = "google-vertex-anthropic", dated.ReplaceAllString(id, "@$1")
			}
			if _, ok := catalog.BuiltIn(vendor); !ok {
				continue
			}
			if lists[vendor] == nil {
				lists[vendor] = map[string]catalog.Model{}
			}
			lists[vendor][id] = convert(model)
		}
	}
	// Groq has shut down both models that Catwalk lists. These figures are those of models.dev.
	lists["groq"] = map[string]catalog.Model{"openai/gpt-oss-120b": {
		Name: "GPT OSS 120B", ToolCall: true, Reasoning: true,
		Controls: []catalog.ReasoningOption{{Type: "effort", Values: []string{"low", "medium", "high"}}},
		Limit:    catalog.Limit{Context: 131_072, Output: 65_536},
		Cost:     catalog.Cost{Price: catalog.Price{Input: 0.15, Output: 0.6, CacheRead: 0.075}},
	}}
	for vendor, models := range lists {
		if err := write(vendor, models); err != nil {
			log.Fatal(err)
		}
	}
}

func download() (lists []list, err error) {
	command := exec.Command("go", "mod", "download", "-json", source)
	command.Dir = os.TempDir() // outside the module, whose go.sum stays as it is
	output, err := command.Output()
	var module struct{ Dir, Error string }
	if err = errors.Join(err, json.Unmarshal(output, &module)); err != nil {
		return nil, fmt.Errorf("cannot download %s: %s: %w", source, module.Error, err)
	}
	files, _ := filepath.Glob(filepath.Join(module.Dir, "internal", "providers", "configs", "*.json"))
	if len(files) == 0 {
		return nil, fmt.Errorf("%s no longer has its lists in internal/providers/configs", source)
	}
	lists = make([]list, len(files))
	for i, file := range files {
		data, err := os.ReadFile(file)
		if err = errors.Join(err, json.Unmarshal(data, &lists[i])); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return lists, nil
}

func convert(from entry) catalog.Model {
	model := catalog.Model{
		Name:      from.Name,
		ToolCall:  true, // Catwalk lists no other kind
		Reasoning: from.CanReason,
		Limit:     catalog.Limit{Context: from.ContextWindow, Output: from.DefaultMaxTokens},
		Cost:      catalog.Cost{Price: price(from)},
	}
	if strings.HasPrefix(from.ID, "gpt-5") || strings.HasPrefix(from.ID, "gpt-6") {
		// These models keep the room for their longest reply free, whatever the request asks for.
		model.Limit.Input = model.Limit.Context - model.Limit.Output
	}
	if from.SupportsImages {
		model.Modalities.Input = []string{"text", "image"}
	}
	levels := slices.Clone(from.ReasoningLevels)
	if strings.HasPrefix(from.ID, "gpt-5.") || from.ID == "gpt-5-codex" { // Catwalk lists a level that these refuse
		levels = slices.DeleteFunc(levels, func(level string) bool { return level == "minimal" })
	}
	if len(levels) > 0 {
		model.Controls = []catalog.ReasoningOption{{Type: "effort", Values: levels}}
	}
	return model
}

// price tells Catwalk's two cache prices apart by size, since its lists disagree on their order:
// reading is cheaper than plain input, and writing costs up to twice as much.
func price(from entry) catalog.Price {
	round := func(dollars float64) float64 { return math.Round(dollars*1e6) / 1e6 }
	p := catalog.Price{Input: round(from.CostPer1MIn), Output: round(from.CostPer1MOut)}
	for _, cached := range []float64{round(from.CostPer1MInCached), round(from.CostPer1MOutCached)} {
		switch {
		case cached > p.Input && cached <= 2*p.Input:
			p.CacheWrite = cached
		case cached > 0 && cached < p.Input && (p.CacheRead == 0 || cached < p.CacheRead):
			p.CacheRead = cached
		}
	}
	return p
}

// keepDropped adds the models that only the file has. Whoever still uses one keeps its window and price.
func keepDropped(path string, models map[string]catalog.Model) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	var earlier catalog.Entry
	if err = errors.Join(err, json.Unmarshal(data, &earlier)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for id, model := range earlier.Models {
		if _, current := models[id]; !current {
			model.Status = "deprecated"
			models[id] = model
		}
	}
	return nil
}

func write(vendor string, models map[string]catalog.Model) error {
	path := "data/" + vendor + ".json"
	if err := keepDropped(path, models); err != nil {
		return err
	}
	data, err := json.Marshal(catalog.Entry{Models: models})
	if err != nil {
		return err
	}
	// One model a line keeps the diff of an update readable.
	data = regexp.MustCompile(`"[^"]+":\{"name"`).ReplaceAll(data, []byte("\n$0"))
	return os.WriteFile(path, append(data, '\n'), 0o644)
}
