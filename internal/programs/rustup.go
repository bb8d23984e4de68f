package programs

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// emptyProxy reports whether path is rustup's stand-in for a component that no toolchain has. Every
// installation of rustup puts one on PATH for rust-analyzer.
func emptyProxy(path string, getenv func(string) string) bool {
	// SameFile is false for a file that is not there.
	self, _ := os.Stat(path)
	rustup, _ := os.Stat(filepath.Join(filepath.Dir(path), "rustup"+filepath.Ext(path)))
	if !os.SameFile(self, rustup) {
		return false
	}
	home := cmp.Or(getenv("RUSTUP_HOME"), filepath.Join(cmp.Or(getenv("HOME"), getenv("USERPROFILE")), ".rustup"))
	toolchains, err := os.ReadDir(filepath.Join(home, "toolchains"))
	return err == nil && !slices.ContainsFunc(toolchains, func(toolchain os.DirEntry) bool {
		_, err := os.Stat(filepath.Join(home, "toolchains", toolchain.Name(), "bin", filepath.Base(path)))
		return err == nil
	})
}
