package review

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"kilogo/internal/atomicfile"
)

const ledgerVersion = 1

// ledger is what is stored of a session's review. All else is worked out from its checkpoints.
type ledger struct {
	Version  int       `json:"version"`
	Verdicts []verdict `json:"verdicts"`
	Untold   []string  `json:"untold,omitempty"` // notes that the model has yet to get
}

// verdict names the agent's changes by checkpoint, place in it, and hunk.
type verdict struct {
	Accepted []string `json:"accepted,omitempty"`
	// Rejected is keyed by the change that was the file's latest then.
	Rejected   map[string][]string `json:"rejected,omitempty"`
	Checkpoint string              `json:"checkpoint,omitempty"` // of the rejection; undoing it voids the verdict
}

func readLedger(path string) (l ledger, err error) {
	err = atomicfile.Format{Version: ledgerVersion, Loss: "accepted changes are up for review again"}.Read(path, &l)
	return l, err
}

// updateLedger stores what change makes of the ledger, unless it fails. Other processes wait.
func updateLedger(path string, change func(*ledger) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(filepath.Dir(path), "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	l, err := readLedger(path)
	if err == nil {
		err = change(&l)
	}
	if err != nil {
		return err
	}
	l.Version = ledgerVersion
	data, _ := json.Marshal(l) // it holds only text and numbers
	return atomicfile.Write(path, data)
}
