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

// Find returns the browser's program, and the folder of its installation, which the sandbox must
// show. That is "" if the program is a script that stands alone.
func Find(cfg *config.Config) (program, installation string, err error) {
	chromium := programs.Chromium()
	if path := cfg.Browser.Path; path != "" {
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			path = filepath.Join(cfg.Dirs.Home, rest)
		}
		chromium.Commands = []string{path}
	}
	// A link that the agent made could have any folder shown to it.
	program, err = cfg.Outside().Find(chromium)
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
