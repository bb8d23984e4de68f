package cli

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/spf13/cobra"

	"kilogo/internal/document"
	"kilogo/internal/document/pdftext"
)

// sandboxPDFCommand runs inside the sandbox, for the read tool.
func sandboxPDFCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "pdf-text", Short: "Print the text of the PDF file on standard input", Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			data, err := io.ReadAll(io.LimitReader(streams.In, document.MaxBytes))
			if err != nil {
				return err
			}
			os.Stdout = os.Stderr // the PDF library prints some complaints
			debug.SetMaxStack(16 << 20)
			done := make(chan error, 1)
			go func() { done <- pdftext.Extract(data, streams.Out) }()
			return awaitWithin(document.PDFMemory, done)
		},
	}
}

// awaitWithin gives up on work once the heap has passed a size.
func awaitWithin(bytes int64, done <-chan error) error {
	debug.SetMemoryLimit(bytes * 3 / 4)
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for tick := time.Tick(10 * time.Millisecond); ; {
		select {
		case err := <-done:
			return err
		case <-tick:
			if metrics.Read(heap); heap[0].Value.Uint64() > uint64(bytes) {
				return fmt.Errorf("it takes over %d MiB of memory", bytes>>20)
			}
		}
	}
}
