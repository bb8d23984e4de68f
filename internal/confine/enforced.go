package confine

import (
	"runtime"

	"kilogo/internal/config"
)

// Enforced reports whether commands will be confined, or else not run at all.
func Enforced(cfg *config.Config) bool { return cfg.Sandbox.Enabled && runtime.GOOS != "windows" }
