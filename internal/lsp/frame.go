package lsp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	maxMessage = 64 << 20
	maxHeader  = 1 << 20 // with what a server prints by mistake before it
)

var errNoProtocol = errors.New("its output is not the Language Server Protocol; its command may need --stdio")

// frame returns a message with its header.
func frame(message any) ([]byte, error) {
	body, err := json.Marshal(message)
	return append(fmt.Appendf(nil, "Content-Length: %d\r\n\r\n", len(body)), body...), err
}

// readFrame returns the body of the next message. It passes over the banners and logs that servers
// print between messages.
func readFrame(in *bufio.Reader) ([]byte, error) {
	const field = "content-length:"
	length := int64(-1)
	for read := 0; ; {
		piece, err := in.ReadSlice('\n')
		if read += len(piece); read > maxHeader {
			return nil, errNoProtocol
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		line := strings.ToLower(strings.TrimSpace(string(piece)))
		if at := strings.LastIndex(line, field); at >= 0 {
			if length, err = strconv.ParseInt(strings.TrimSpace(line[at+len(field):]), 10, 64); err != nil {
				length = -1
			}
		} else if line == "" && length >= 0 {
			break
		}
	}
	if length > maxMessage {
		return nil, fmt.Errorf("it sent a message of more than %d MiB", maxMessage>>20)
	}
	var body bytes.Buffer // grows with what comes, not with what is announced
	_, err := io.CopyN(&body, in, length)
	return body.Bytes(), err
}
