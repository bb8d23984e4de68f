//go:build unix

package skills

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/config"
	"kilogo/internal/testenv"
)

func TestGitsDownloadIsBounded(t *testing.T) {
	testenv.Program(t, "git")
	repository, env := t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	noise := make([]byte, 2<<20)
	rand.Read(noise)
	if err := os.WriteFile(filepath.Join(repository, "noise"), noise, 0o600); err != nil {
		t.Fatal(err)
	}
	commit := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=Test -c user.email=test@example.org commit -qm Noise")
	commit.Dir, commit.Env = repository, env
	if output, err := commit.CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	f := fetcher{cfg: &config.Config{Env: env}, stage: &stage{root: root}, maxCloneBytes: 1 << 20}
	if err := f.fromGit(t.Context(), "file://"+repository); err == nil || !strings.Contains(err.Error(), "may have 1 MiB") {
		t.Errorf("over the limit: %v", err)
	}
	f.maxCloneBytes = 3 << 20
	if err := f.fromGit(t.Context(), "file://"+repository); err != nil {
		t.Errorf("under the limit: %v", err)
	}
}
