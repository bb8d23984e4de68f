package screen

import (
	"os"

	"golang.org/x/sys/windows"
)

// ResizeSignals returns none: a console reports its size as input.
func ResizeSignals() []os.Signal { return nil }

func enableSequences(out *os.File) error {
	var mode uint32
	if err := windows.GetConsoleMode(windows.Handle(out.Fd()), &mode); err != nil {
		return err
	}
	return windows.SetConsoleMode(windows.Handle(out.Fd()), mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
}

// guard does nothing: Windows' shells set the console's mode anew at each prompt.
func guard(_, _ *os.File, _ string) (dismiss func()) { return nil }
