package auth

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// readKilo returns the credentials that Kilo has, and their secrets. Of one that is not Known, only the
// type is kept, so that the user can be told.
func (s *Store) readKilo() (credentials map[string]Credential, secrets []string, err error) {
	data, place, name := []byte(s.Getenv(string(Inline))), Inline, string(Inline)
	if len(data) == 0 {
		place, name = KiloFile, filepath.Join(s.KiloDir, "auth.json")
		if data, err = os.ReadFile(name); errors.Is(err, fs.ErrNotExist) {
			return nil, nil, nil
		}
	}
	var entries map[string]struct {
		Credential
		WellKnown string `json:"token"` // in such an entry, Key is the name of a variable
	}
	if err == nil {
		err = decode(data, &entries)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read Kilo's credentials in %s: %w; repair or remove it", name, err)
	}
	credentials = map[string]Credential{}
	for provider, entry := range entries {
		if entry.Type = strings.ToLower(strings.TrimSpace(entry.Type)); !Known(entry.Type) {
			credentials[provider] = Credential{Type: cmp.Or(entry.Type, "untyped"), Place: place}
			secrets = append(secrets, cmp.Or(entry.WellKnown, entry.Key), entry.Access, entry.Refresh)
			continue
		}
		entry.Place = place
		credentials[provider] = entry.Credential
		secrets = append(secrets, entry.Key, entry.Access, entry.Refresh)
	}
	return credentials, secrets, nil
}
