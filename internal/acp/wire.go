package acp

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

const (
	// maxMessageBytes is what the protocol's library takes. At a longer line it hangs up without a word.
	maxMessageBytes = 10 << 20
	// maxLineBytes is how far a longer one is read, to find the request to refuse.
	maxLineBytes = 128 << 20
)

// output keeps whole the lines of the library and of screen.
type output struct {
	mu sync.Mutex
	to io.Writer
}

func (o *output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.to.Write(line)
}

// screen passes the editor's messages on until it hangs up, and itself answers those that are too large.
func screen(in io.Reader, library, editor io.Writer) error {
	lines := bufio.NewScanner(in)
	for lines.Buffer(nil, maxLineBytes); lines.Scan(); {
		var err error
		if line := lines.Bytes(); len(line) < maxMessageBytes {
			_, err = fmt.Fprintf(library, "%s\n", line)
		} else {
			err = refuseLarge(line, editor)
		}
		if err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLarge()
	}
	return lines.Err()
}

func tooLarge() error {
	return fmt.Errorf("the editor's message is over the limit of %d MiB; attach less, or name the file's path instead", maxMessageBytes>>20)
}

func refuseLarge(line []byte, editor io.Writer) error {
	var request struct {
		ID     json.RawMessage
		Method string
	}
	if json.Unmarshal(line, &request) != nil || request.ID == nil || request.Method == "" {
		return tooLarge() // there is no request to answer
	}
	return json.NewEncoder(editor).Encode(map[string]any{"jsonrpc": "2.0", "id": request.ID, "error": invalid(tooLarge())})
}
