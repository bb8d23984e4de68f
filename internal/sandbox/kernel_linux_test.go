package sandbox

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"kilogo/internal/testenv"
)

func TestSelfCheckFailsOnAFreeThread(t *testing.T) {
	if checkThread(0) == nil || checkOutOfReach(t.TempDir()) == nil {
		t.Error("an unconfined thread passes the self-check")
	}
}

// A newer kernel enforces a ruleset as the version that it was made for would.
func TestOlderLandlockVersions(t *testing.T) {
	testenv.Need(t, landlockABI() > 0, "Landlock")
	inside, outside := t.TempDir(), t.TempDir()+"/file"
	if err := os.WriteFile(outside, []byte("kept"), 0o600); err != nil {
		t.Fatal(err)
	}
	for abi := 1; abi <= landlockABI(); abi++ {
		k := kernel{landlock: abi, noBroker: errors.ErrUnsupported}
		jail := &reducedJail{kernel: k, broker: newBroker(k, 1, false), scratch: "/"}
		if _, err := jail.apply(layout{}.with([]Rule{{Path: inside, Access: Write}})); err != nil {
			t.Fatal(err)
		}
		confined, err := startThread(func() error { return errors.Join(dropPrivileges(rootKeeps()), jail.confineCommands(nil)) })
		if err != nil {
			t.Fatalf("version %d: %v", abi, err)
		}
		confined.run(func() {
			_, emptied := os.OpenFile(outside, os.O_RDONLY|os.O_TRUNC, 0)
			_, read := os.ReadFile(outside)
			_, socket := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
			if emptied == nil || read == nil || socket == nil || os.Truncate(outside, 0) == nil || os.WriteFile(inside+"/a", nil, 0o600) != nil {
				t.Errorf("version %d does not confine as it should", abi)
			}
		})
		confined.stop()
	}
}
