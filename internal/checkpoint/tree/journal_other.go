//go:build !linux

package tree

import "os"

// journal knows nothing here, so every update is a scan. Other systems report changes some time
// after they happen, which would hand a command's last writes to the user.
type journal struct{}

func newJournal() *journal                        { return &journal{} }
func (*journal) watch(*folder, *os.File)          {}
func (*journal) drain(func(*folder, string)) bool { return false }
func (*journal) close()                           {}
