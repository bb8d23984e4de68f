package console

import (
	"os"

	"kilogo/internal/sandbox"
)

var forwarded = []os.Signal{os.Interrupt}

// attachTerminal leaves the command the user's console.
func (*Console) attachTerminal(*sandbox.Command) (finish func(), err error) { return func() {}, nil }
