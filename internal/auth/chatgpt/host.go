package chatgpt

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"kilogo/internal/atomicfile"
)

// Host returns the random name by which OpenAI tells this machine from the user's others. It is
// made at the first call.
func Host(dataDir string) (string, error) {
	path := filepath.Join(dataDir, "chatgpt-host")
	saved, err := os.ReadFile(path)
	if host := strings.TrimSpace(string(saved)); host != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return host, err
	}
	host := uuid.New().URN()
	return host, atomicfile.Write(path, []byte(host+"\n"))
}
