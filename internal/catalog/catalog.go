// Package catalog knows vendors and their models: addresses, limits and prices.
//
// The built-in models come from Catwalk (see data/LICENSE). A refresh adds those of models.dev.
package catalog

//go:generate go run ./generate

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

//go:embed data/*.json
var builtIn embed.FS

// Entry is one vendor's part of a catalog.
type Entry struct {
	Name   string           `json:"name,omitempty"`
	NPM    string           `json:"npm,omitempty"`
	API    string           `json:"api,omitempty"`
	Models map[string]Model `json:"models"`
}

// Catalog reads each vendor's part when it is first needed.
type Catalog struct {
	dir  string
	file func() (map[string]json.RawMessage, error) // nil without a file of the user's

	mu   sync.Mutex
	read map[string]Entry
}

// New returns the catalog that keeps refreshed entries under dataDir. If file is not empty, it
// names a copy of models.dev's api.json that is used in their place.
func New(dataDir, file string) *Catalog {
	c := &Catalog{dir: filepath.Join(dataDir, "catalog-v1"), read: map[string]Entry{}}
	if file != "" {
		c.file = sync.OnceValues(func() (map[string]json.RawMessage, error) { return readFile(file) })
	}
	return c
}

// Vendor returns a built-in vendor, or else one that a refresh or the user's file has added. An
// added vendor has no key variables: a catalog may not choose which secret goes where.
func (c *Catalog) Vendor(id string) (Vendor, bool, error) {
	if vendor, ok := BuiltIn(id); ok {
		return vendor, true, nil
	}
	entry, err := c.entry(id)
	protocol, spoken := ProtocolOf(entry.NPM)
	simple := slices.Contains([]Protocol{Chat, Responses, Anthropic, Gemini}, protocol)
	if err != nil || !spoken || !simple || entry.API == "" || strings.Contains(entry.API, "${") {
		return Vendor{}, false, err
	}
	return Vendor{ID: id, Name: entry.Name, Protocol: protocol, URL: entry.API}, true, nil
}

// Models returns a vendor's models by id. The map must not be changed.
func (c *Catalog) Models(vendor string) (map[string]Model, error) {
	entry, err := c.entry(vendor)
	return entry.Models, err
}

// Find describes a model. It sees through the ways in which clouds decorate a name, and consults
// the vendor that this one is like.
func (c *Catalog) Find(vendor Vendor, id string) (Model, bool, error) {
	sources := []string{vendor.ID, vendor.Like}
	if vendor.Protocol == Azure || vendor.Protocol == SAP { // they resell several makers' models
		sources = append(sources, "anthropic", "google")
	}
	for _, source := range sources {
		models, err := c.Models(source)
		if err != nil {
			return Model{}, false, err
		}
		if model, ok := models[id]; ok {
			return model, true, nil
		}
		wanted := plain(id)
		names, snapshot := slices.Sorted(maps.Keys(models)), ""
		// Backward, Bedrock's "us." comes before the dearer "eu.", and a newer snapshot before an older.
		for _, name := range slices.Backward(names) {
			bare := plain(name)
			if bare == wanted {
				return models[name], true, nil
			}
			// The vendors take a name with its date or without.
			if snapshot == "" && (undated(bare) == wanted || bare == undated(wanted)) {
				snapshot = name
			}
		}
		if snapshot != "" {
			return models[snapshot], true, nil
		}
	}
	return Model{}, false, nil
}

// plain strips Bedrock's region, Vertex's version marks and OpenRouter's routing hints, and turns
// SAP's name for a Claude model into Anthropic's.
func plain(id string) string {
	if rest, ok := strings.CutPrefix(id, "anthropic--claude-"); ok {
		version, family, _ := strings.Cut(rest, "-")
		return "claude-" + family + "-" + strings.ReplaceAll(version, ".", "-")
	}
	if region, rest, ok := strings.Cut(id, "."); ok && slices.Contains([]string{"us", "us-gov", "eu", "apac", "jp", "au", "global"}, region) {
		id = rest
	}
	for _, suffix := range []string{"@default", ":nitro", ":floor", ":exacto", ":online"} {
		id = strings.TrimSuffix(id, suffix)
	}
	return strings.Replace(id, "@", "-", 1)
}

// undated strips the date of a snapshot, as Anthropic or OpenAI writes it.
func undated(id string) string {
	for _, layout := range []string{"-20060102", "-2006-01-02"} {
		if cut := len(id) - len(layout); cut > 0 && strings.HasPrefix(id[cut:], "-20") {
			if _, err := time.Parse(layout, id[cut:]); err == nil {
				return id[:cut]
			}
		}
	}
	return id
}

func (c *Catalog) entry(id string) (Entry, error) {
	if !validID(id) {
		return Entry{}, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, ok := c.read[id]; ok {
		return entry, nil
	}
	entry, err := c.load(id)
	if err == nil {
		c.read[id] = entry
	}
	return entry, err
}

func (c *Catalog) load(id string) (entry Entry, err error) {
	if c.file != nil {
		parts, err := c.file()
		if err != nil {
			return entry, err
		}
		if part, ok := parts[id]; ok {
			if err := json.Unmarshal(part, &entry); err != nil {
				return entry, fmt.Errorf("the entry %q of KILO_MODELS_PATH is not in models.dev's format: %w", id, err)
			}
			return entry, nil
		}
	}
	if entry, ok, err := c.stored(id); ok || err != nil {
		return entry, err
	}
	data, err := builtIn.ReadFile("data/" + id + ".json")
	if errors.Is(err, fs.ErrNotExist) {
		return entry, nil
	}
	return entry, errors.Join(err, json.Unmarshal(data, &entry))
}

func (c *Catalog) stored(id string) (entry Entry, ok bool, err error) {
	data, err := os.ReadFile(c.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return entry, false, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &entry)
	}
	if err != nil {
		return Entry{}, false, fmt.Errorf("cannot read %s: %w; run `kilogo models --refresh`", c.path(id), err)
	}
	return entry, true, nil
}

func (c *Catalog) path(id string) string { return filepath.Join(c.dir, id+".json") }

// validID reports whether a vendor's id is safe as a file name.
func validID(id string) bool {
	return id != "" && len(id) <= 100 && id[0] != '.' &&
		strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789._-") == ""
}
