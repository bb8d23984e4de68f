package rig

import (
	"os"
	"testing"

	"kilogo/internal/testenv"
)

// UnreadPipe returns a pipe whose reader has gone, as after `| head`.
func UnreadPipe(t testing.TB) *os.File {
	t.Helper()
	reader, writer, err := os.Pipe()
	testenv.Must(t, err)
	testenv.Must(t, reader.Close())
	t.Cleanup(func() { writer.Close() })
	return writer
}
