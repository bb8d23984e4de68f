package auth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"kilogo/internal/atomicfile"
	"kilogo/internal/clip"
)

// DefaultProfile is the profile in use when none is named. It alone sees Kilo's credentials.
const DefaultProfile = "default"

const formatVersion = 1

// Options says where a Store is.
type Options struct {
	Dir, KiloDir string
	Profile      string
	Getenv       func(string) string
	// Secret is told each secret that is read from the keychain or stored.
	Secret func(values ...string)
}

// Store holds one profile's credentials by provider. Several processes may use it at once.
type Store struct{ Options }

// NewStore returns a store without touching it.
func NewStore(options Options) *Store {
	options.Profile = cmp.Or(options.Profile, DefaultProfile)
	return &Store{options}
}

// index is the content of auth.json. It names what is in the keychain, so that the keychain is
// never opened in vain.
type index struct {
	Version  int                          `json:"version"`
	Profiles map[string]map[string]record `json:"profiles"`
}

type record struct {
	Credential
	Item string `json:"keychain,omitempty"` // if set, the credential is this item of the keychain
}

func (r record) place() Place {
	if r.Item != "" {
		return Keychain
	}
	return File
}

// Get returns the credential of a provider. Its Type is empty if there is none.
func (s *Store) Get(ctx context.Context, provider string) (Credential, error) {
	saved, err := s.read()
	if err != nil {
		return Credential{}, err
	}
	if found, ok := saved.Profiles[s.Profile][provider]; ok {
		return s.open(ctx, provider, found)
	}
	if s.Profile != DefaultProfile {
		return Credential{}, nil
	}
	kilos, _, err := s.readKilo()
	return kilos[provider], err
}

func (s *Store) open(ctx context.Context, provider string, found record) (Credential, error) {
	credential := found.Credential
	if found.Item != "" {
		text, err := s.keychainGet(ctx, found.Item)
		if err == nil {
			err = decode([]byte(text), &credential)
		}
		if err != nil {
			return Credential{}, fmt.Errorf("cannot read the credential for %s from the system keychain: %w; unlock the keychain, or run `kilogo auth login %[1]s`", provider, err)
		}
		s.Secret(credential.Key, credential.Access, credential.Refresh)
	}
	credential.Place = found.place()
	return credential, nil
}

// Put stores a credential. If the keychain refused it, so that it went to the file, refusal says why.
func (s *Store) Put(ctx context.Context, provider string, credential Credential) (place Place, refusal, err error) {
	err = s.change(ctx, func(records map[string]record) error {
		records[provider], refusal = s.seal(ctx, provider, credential, records[provider].Item)
		place = records[provider].place()
		return nil
	})
	return place, refusal, err
}

// Update replaces a stored credential with what renew makes of it, while no other process can.
// The credential stays where it is, if it can.
func (s *Store) Update(ctx context.Context, provider string, renew func(Credential) (Credential, error)) (credential Credential, err error) {
	err = s.change(ctx, func(records map[string]record) error {
		found, ok := records[provider]
		if !ok {
			return fmt.Errorf("%s was signed out; run `kilogo auth login %[1]s`", provider)
		}
		if credential, err = s.open(ctx, provider, found); err != nil {
			return err
		}
		if credential, err = renew(credential); err != nil {
			return err
		}
		s.Secret(credential.Key, credential.Access, credential.Refresh)
		records[provider] = record{Credential: credential}
		if found.Item != "" {
			// The old refresh token may be spent by now, so the new one is saved come what may.
			records[provider], _ = s.seal(context.WithoutCancel(ctx), provider, credential, found.Item)
		}
		return nil
	})
	return credential, err
}

// seal moves a credential to the keychain if it can, replacing item.
func (s *Store) seal(ctx context.Context, provider string, credential Credential, item string) (sealed record, refusal error) {
	s.Secret(credential.Key, credential.Access, credential.Refresh)
	if !s.hasKeychain() {
		return record{Credential: credential}, nil
	}
	// The random part keeps two data folders from sharing an item.
	name := cmp.Or(item, provider+" "+rand.Text()[:8])
	text, err := json.Marshal(credential)
	if err == nil {
		err = s.keychainSet(ctx, name, string(text))
	}
	if err == nil {
		return record{Credential: Credential{Type: credential.Type}, Item: name}, nil
	}
	if item != "" {
		err = errors.Join(err, s.keychainDelete(ctx, item))
	}
	return record{Credential: credential}, err
}

// Remove deletes a provider's credential, and reports whether there was one of ours.
func (s *Store) Remove(ctx context.Context, provider string) (removed bool, err error) {
	var leftover error
	err = s.change(ctx, func(records map[string]record) error {
		var found record
		if found, removed = records[provider]; found.Item != "" {
			if err := s.keychainDelete(ctx, found.Item); err != nil {
				leftover = fmt.Errorf("signed out, but the item %q of %q is still in the system keychain: %w", found.Item, keychainService, err)
			}
		}
		delete(records, provider)
		return nil
	})
	return removed, cmp.Or(err, leftover)
}

// Entry describes a credential without revealing it.
type Entry struct {
	Profile, Provider, Type string
	Place                   Place
}

// List returns the credentials of every profile, ours before Kilo's. It leaves the keychain alone.
func (s *Store) List() ([]Entry, error) {
	saved, err := s.read()
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for profile, records := range saved.Profiles {
		for provider, found := range records {
			entries = append(entries, Entry{profile, provider, found.Type, found.place()})
		}
	}
	kilos, _, err := s.readKilo()
	for provider, credential := range kilos {
		entries = append(entries, Entry{DefaultProfile, provider, credential.Type, credential.Place})
	}
	slices.SortStableFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Profile, b.Profile), cmp.Compare(a.Provider, b.Provider))
	})
	return entries, err
}

// Secrets returns the secrets in the files that can be read, of every profile.
func (s *Store) Secrets() []string {
	_, secrets, _ := s.readKilo()
	saved, _ := s.read()
	for _, records := range saved.Profiles {
		for _, found := range records {
			secrets = append(secrets, found.Key, found.Access, found.Refresh)
		}
	}
	return secrets
}

// Check reports what would keep the store from being changed, as far as reading can tell.
func (s *Store) Check() error {
	_, err := s.read()
	return err
}

func (s *Store) path() string { return filepath.Join(s.Dir, "auth.json") }

func (s *Store) read() (index, error) {
	saved := index{Version: formatVersion}
	data, err := os.ReadFile(s.path())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return saved, nil
	}
	if err == nil {
		err = decode(data, &saved)
	}
	if saved.Version > formatVersion {
		return index{}, fmt.Errorf("%s was written by a newer kilogo; upgrade", s.path())
	}
	if err != nil {
		return index{}, fmt.Errorf("cannot read %s: %w; repair it, or move it away and sign in again", s.path(), err)
	}
	return saved, nil
}

// change edits the profile's records under a lock that the system frees if its holder dies.
func (s *Store) change(ctx context.Context, edit func(map[string]record) error) error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return fmt.Errorf("cannot create the data folder (KILOGO_DATA_DIR moves it): %w", err)
	}
	lock := flock.New(filepath.Join(s.Dir, "auth.lock"))
	waiting, cancel := context.WithTimeoutCause(ctx, 3*time.Minute, errors.New("another kilogo holds it"))
	defer cancel()
	if _, err := lock.TryLockContext(waiting, 10*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), cmp.Or(context.Cause(waiting), err))
	}
	defer lock.Unlock() //nolint:errcheck // the lock ends with the process at the latest
	saved, err := s.read()
	if err != nil {
		return err
	}
	if saved.Profiles == nil {
		saved.Profiles = map[string]map[string]record{}
	}
	if saved.Profiles[s.Profile] == nil {
		saved.Profiles[s.Profile] = map[string]record{}
	}
	if err := edit(saved.Profiles[s.Profile]); err != nil {
		return err
	}
	data, err := json.MarshalIndent(saved, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(s.path(), append(data, '\n'))
}

// decode is json.Unmarshal with errors that quote nothing of the text.
func decode(data []byte, into any) error {
	data, _ = io.ReadAll(clip.Decode(bytes.NewReader(data))) // bad input is replaced
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	err := json.Unmarshal(data, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d is not valid JSON", 1+bytes.Count(data[:syntax.Offset], []byte("\n")))
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d has a value of the wrong type", 1+bytes.Count(data[:mismatch.Offset], []byte("\n")))
	}
	return err
}
