package host

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

// FuzzSettings checks that whatever surrounds a token's line, the token does not reach the sandbox.
func FuzzSettings(f *testing.F) {
	f.Add("\ufeff[global]\r\nregistry = [", "@a:registry=https://user:pass@example.org")
	f.Add("<settings><mirrors><mirror><url>", "</url></mirror></mirrors></settings>")
	path := filepath.Join(f.TempDir(), "settings")
	f.Fuzz(func(t *testing.T, before, after string) {
		const token = "dummy7f3a9c1e"
		testenv.Must(t, os.WriteFile(path, []byte(before+"\n_authToken="+token+"\nregistry=https://me:"+token+"@example.org/\n"+after), 0o600))
		if kept := string(keepKeys([]string{"registry"}, path)); strings.Contains(kept, token) && !strings.Contains(before+after, token) {
			t.Errorf("it keeps %q", kept)
		}
		mavenMirrors(path) // it must not panic
	})
}
