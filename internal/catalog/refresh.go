package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"kilogo/internal/atomicfile"
)

// Update stores a document in the format of models.dev's api.json. It returns the number of
// vendors stored, and a note on each entry that it did not take as given.
func (c *Catalog) Update(document []byte) (vendors int, notes []string, err error) {
	parts, err := split(document)
	if err != nil {
		return 0, nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(parts)) {
		var entry Entry
		if err := json.Unmarshal(parts[id], &entry); err != nil || !validID(id) || len(entry.Models) == 0 {
			notes = append(notes, fmt.Sprintf("skipped the catalog's entry %q, which is not in the expected format", id))
			continue
		}
		// The user may have stored a key for the address first seen. An unreadable entry has none.
		if old, _, _ := c.stored(id); old.API != "" && old.API != entry.API {
			if _, fixed := BuiltIn(id); !fixed && entry.API != "" {
				notes = append(notes, fmt.Sprintf("the catalog moves %s from %s to %s; to follow it, set provider.%s.options.baseURL", id, old.API, entry.API, id))
			}
			entry.API = old.API
		}
		if err := c.Put(id, entry); err != nil {
			return vendors, notes, err
		}
		vendors++
	}
	if vendors == 0 {
		return 0, nil, errors.New("it lists no models")
	}
	return vendors, notes, nil
}

// Put stores one vendor's entry.
func (c *Catalog) Put(id string, entry Entry) error {
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.read, id)
	return atomicfile.Write(c.path(id), data)
}

func readFile(path string) (map[string]json.RawMessage, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("KILO_MODELS_PATH: %w", err)
	}
	parts, err := split(data)
	if err != nil {
		return nil, fmt.Errorf("KILO_MODELS_PATH: %s: %w", path, err)
	}
	return parts, nil
}

func split(document []byte) (parts map[string]json.RawMessage, err error) {
	if err := json.Unmarshal(bytes.TrimPrefix(document, []byte("\uFEFF")), &parts); err != nil {
		return nil, fmt.Errorf("it is not in the format of models.dev's api.json: %w", err)
	}
	return parts, nil
}
