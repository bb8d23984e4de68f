package confine

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"kilogo/internal/config"
	"kilogo/internal/subtree"
)

// places are the real paths that decide what may be granted.
type places struct {
	workspace, home string
	// private are kilogo's and Kilo's own folders. They hold credentials, and the settings that
	// govern the sandbox.
	private subtree.Set
}

func findPlaces(cfg *config.Config) places {
	dirs := cfg.Dirs
	p := places{workspace: cfg.Root, home: subtree.Real(dirs.Home)}
	private := []string{
		dirs.Config, dirs.Data, dirs.Cache, dirs.KiloConfig, dirs.KiloData,
		filepath.Join(dirs.Home, ".kilo"), filepath.Join(dirs.Home, ".kilocode"), "/etc/kilo", "/Library/Application Support/kilo",
	}
	for _, dir := range private {
		p.private = append(p.private, subtree.Real(dir))
	}
	return p
}

func (p places) checkWorkspace() error {
	if subtree.Has(p.workspace, p.home) {
		return fmt.Errorf("the sandbox cannot start in %s: commands would get your whole home folder, with its keys and start-up files; change to the folder of a project", p.workspace)
	}
	if slices.Contains(p.private, p.workspace) {
		return fmt.Errorf("the sandbox cannot start in %s, which holds kilogo's own settings or data; change to the folder of a project", p.workspace)
	}
	return nil
}

// privateIn returns the private folders that lie below path.
func (p places) privateIn(path string) []string {
	return slices.DeleteFunc(slices.Clone(p.private), func(dir string) bool { return !subtree.Has(path, dir) })
}

// projectName is the name of a project's folder among those of the others.
func projectName(cfg *config.Config) string {
	sum := sha256.Sum256([]byte(cfg.Root))
	return fmt.Sprintf("%x", sum[:8])
}

// Store returns the folder in which the sandbox keeps a project's grants and held changes.
func Store(cfg *config.Config) string {
	return filepath.Join(cfg.Dirs.Data, "sandbox", projectName(cfg))
}

// LogDir returns the folder of a project's sandbox logs.
func LogDir(cfg *config.Config) string { return filepath.Join(Store(cfg), "logs") }

func cacheStore(cfg *config.Config) string {
	return filepath.Join(cfg.Dirs.Cache, "projects", projectName(cfg))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
