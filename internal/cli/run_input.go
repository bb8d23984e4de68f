package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kilogo/internal/api"
)

const (
	maxInputBytes = 16 << 20
	// CI runners leave standard input open and never write to it.
	pipedInputWait = time.Second
)

// pipedInput returns standard input. If there is a task without it, and nobody typed the pipe,
// input gets only a moment to start; once it has, all of it is read, however slowly it comes.
func pipedInput(streams Streams, optional bool) (string, error) {
	if isTerminal(streams.In) {
		return "", nil
	}
	input := bufio.NewReader(streams.In)
	if optional {
		started := make(chan struct{})
		go func() { _, _ = input.Peek(1); close(started) }() // an error comes again from the next read
		select {
		case <-started:
		case <-time.After(pipedInputWait):
			if inTypedPipeline() {
				fmt.Fprintln(streams.Err, "Waiting for the command before the pipe.")
				<-started
				break
			}
			streams.warn("nothing came on standard input within a second, so it is left out; if it is slow to come, save it to a file and use --file")
			return "", nil
		}
	}
	piped, err := readBounded(transform.NewReader(input, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return "", fmt.Errorf("cannot use standard input: %w", err)
	}
	if bytes.IndexByte(piped, 0) >= 0 {
		return "", errors.New("standard input is not text; attach an image with --file")
	}
	return string(piped), nil
}

func readAttachments(dir string, paths []string) ([]api.Attachment, error) {
	var attachments []api.Attachment
	for _, name := range paths {
		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, name)
		}
		data, err := readAttachment(path)
		if err != nil {
			return nil, fmt.Errorf("cannot attach %s: %w", name, err)
		}
		attachments = append(attachments, api.Attachment{Name: name, Data: data})
	}
	return attachments, nil
}

func readAttachment(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readBounded(file)
}

func readBounded(input io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(input, maxInputBytes+1))
	if len(data) > maxInputBytes {
		return nil, fmt.Errorf("it is over %d MiB; put it in the project and name it in the message, so that the model can search it", maxInputBytes>>20)
	}
	return data, err
}
