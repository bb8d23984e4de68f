package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"kilogo/internal/config"
	"kilogo/internal/programs"
	"kilogo/internal/subtree"
)

// Program returns the browser that the settings choose.
func Program(cfg *config.Config) programs.Program {
	chromium := programs.Chromium()
	if path := cfg.Browser.Path; path != "" {
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			path = filepath.Join(cfg.Dirs.Home, rest)
		}
		chromium.Commands, chromium.Install = []string{path}, programs.Install{Anywhere: "correct browser.path"}
	}
	return chromium
}

// Find returns the browser's program, and the folder of its installation, which the sandbox must
// show. That is "" if the program is a script that stands alone.
func Find(cfg *config.Config) (program, installation string, err error) {
	// A link that the agent made could have any folder shown to it.
	program, err = cfg.Outside().Find(Program(cfg))
	if err != nil && cfg.Browser.Path != "" {
		return "", "", fmt.Errorf("browser.path is %s, which is no program outside the folders that the agent can write; the user must correct it", cfg.Browser.Path)
	} else if err != nil {
		return "", "", err
	}
	program = subtree.Real(program)
	if bundle, _, inBundle := strings.Cut(program, ".app/Contents/MacOS/"); inBundle {
		return program, bundle + ".app", nil
	}
	if _, err := os.Stat(filepath.Join(filepath.Dir(program), "icudtl.dat")); err == nil {
		installation = filepath.Dir(program)
	}
	return program, installation, nil
}
