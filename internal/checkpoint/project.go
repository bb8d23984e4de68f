package checkpoint

import (
	"path/filepath"

	"kilogo/internal/config"
	"kilogo/internal/unsaved"
)

// folderName is where all stores are, in the data folder.
const folderName = "checkpoints"

// ForProject returns the Store of a configuration's workspace. Only a turn needs gitDirs.
func ForProject(cfg *config.Config, gitDirs []string) *Store {
	return Open(filepath.Join(cfg.Dirs.Data, folderName), cfg.Root, Options{
		Unsaved:      unsaved.In(cfg.Dirs.Data).Check,
		GitDirs:      gitDirs,
		Exclude:      []string{cfg.Dirs.Data, cfg.Dirs.Cache},
		MaxBytes:     int64(cfg.Checkpoints.MaxMB) << 20,
		MaxFileBytes: int64(cfg.Checkpoints.MaxFileMB) << 20,
	})
}
