package cli

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"

	xterm "golang.org/x/term"
)

// output remembers a write that failed, so that no command succeeds with part of its output lost.
type output struct {
	io.Writer
	failed atomic.Pointer[error]
}

func (o *output) Write(data []byte) (int, error) {
	n, err := o.Writer.Write(data)
	if err != nil {
		failure := fmt.Errorf("the output is incomplete: %w", err)
		o.failed.CompareAndSwap(nil, &failure)
	}
	return n, err
}

func (o *output) failure() error {
	if err := o.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// unwatched returns the stream on which a failed write does not fail the command.
func unwatched(stream io.Writer) io.Writer {
	if watched, ok := stream.(*output); ok {
		return watched.Writer
	}
	return stream
}

// fileOf returns the file, pipe or terminal behind one of the streams.
func fileOf(stream any) (*os.File, bool) {
	if writer, ok := stream.(io.Writer); ok {
		stream = unwatched(writer)
	}
	file, ok := stream.(*os.File)
	return file, ok
}

func isTerminal(stream any) bool {
	file, ok := fileOf(stream)
	return ok && xterm.IsTerminal(int(file.Fd()))
}
