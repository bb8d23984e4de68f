package rest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
)

const maxReply = 64 << 20

// Bounded returns the body of a reply, which fails once it has passed any real one's size.
func Bounded(body io.ReadCloser) io.ReadCloser {
	return bounded{http.MaxBytesReader(nil, body, maxReply)}
}

type bounded struct{ io.ReadCloser }

// Read rewords the library's error, which speaks of a request.
func (b bounded) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		err = fmt.Errorf("the reply is over %d MiB; check the address, or ask for less", maxReply>>20)
	}
	return n, err
}
