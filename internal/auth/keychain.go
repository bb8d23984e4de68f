package auth

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/zalando/go-keyring"

	"kilogo/internal/rest"
)

const keychainService = "kilogo"

func (s *Store) hasKeychain() bool {
	switch {
	case s.Getenv("KILOGO_KEYCHAIN") == "off":
		return false
	case runtime.GOOS == "darwin", runtime.GOOS == "windows", s.Getenv("DBUS_SESSION_BUS_ADDRESS") != "":
		return true
	}
	// Asked without a session bus, the library would start one and leave it running.
	dir := s.Getenv("XDG_RUNTIME_DIR")
	_, err := os.Stat(filepath.Join(dir, "bus"))
	return dir != "" && err == nil
}

func (s *Store) keychainGet(ctx context.Context, item string) (string, error) {
	return s.askKeychain(ctx, func() (string, error) { return keyring.Get(keychainService, item) })
}

func (s *Store) keychainSet(ctx context.Context, item, text string) error {
	_, err := s.askKeychain(ctx, func() (string, error) { return "", keyring.Set(keychainService, item, text) })
	return err
}

func (s *Store) keychainDelete(ctx context.Context, item string) error {
	_, err := s.askKeychain(ctx, func() (string, error) { return "", keyring.Delete(keychainService, item) })
	if errors.Is(err, keyring.ErrNotFound) {
		return nil
	}
	return err
}

// askKeychain bounds the wait: a locked keychain may be asking on a screen that nobody watches.
func (s *Store) askKeychain(ctx context.Context, ask func() (string, error)) (string, error) {
	if !s.hasKeychain() {
		return "", errors.New("it is not available here")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("it did not answer within a minute"))
	defer cancel()
	return rest.Await(ctx, ask)
}
