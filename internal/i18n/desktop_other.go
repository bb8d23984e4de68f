//go:build !windows

package i18n

// Terminals set LANG from the desktop's language, on macOS too.
func desktopLocales() []string { return nil }
