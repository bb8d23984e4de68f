package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"
)

// object is a JSON object to send.
type object = map[string]any

// message is any JSON-RPC message that comes in.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *refusal        `json:"error"`
}

// refusal is a server's answer that it cannot do what was asked. The server is still well.
type refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return oneLine(r.Message) }

const (
	methodNotFound  = -32601
	contentModified = -32801
	serverCancelled = -32802

	// maxUnsent bounds what waits for a server that has stopped reading.
	maxUnsent = 256 << 20
)

// conn is a JSON-RPC connection. Sending never blocks, whatever the server does.
type conn struct {
	life context.Context // its cause says why the connection ended
	fail context.CancelCauseFunc
	wake chan struct{}

	mu     sync.Mutex
	lastID int
	calls  map[string]chan message
	unsent []byte
}

func newConn() *conn {
	c := &conn{calls: map[string]chan message{}, wake: make(chan struct{}, 1)}
	c.life, c.fail = context.WithCancelCause(context.Background())
	return c
}

// read passes the server's requests and notifications to handle, in order, until the connection ends.
func (c *conn) read(from io.Reader, handle func(method string, params json.RawMessage) (result any, known bool)) {
	for in := bufio.NewReaderSize(from, 64<<10); c.life.Err() == nil; {
		body, err := readFrame(in)
		var m message
		if err == nil && json.Unmarshal(body, &m) != nil {
			err = errors.New("it sent a message that is not JSON-RPC")
		}
		if err != nil {
			c.fail(err)
			return
		}
		if m.Method == "" {
			if waiting := c.forget(string(m.ID)); waiting != nil {
				waiting <- m
			}
		} else if result, known := handle(m.Method, m.Params); m.ID != nil && known {
			c.send(object{"id": m.ID, "result": result})
		} else if m.ID != nil {
			c.send(object{"id": m.ID, "error": refusal{methodNotFound, "not supported"}})
		}
	}
}

func (c *conn) write(to io.Writer) {
	for {
		select {
		case <-c.life.Done():
			return
		case <-c.wake:
		}
		c.mu.Lock()
		data := c.unsent
		c.unsent = nil
		c.mu.Unlock()
		if _, err := to.Write(data); err != nil {
			return // the reader learns why
		}
	}
}

func (c *conn) send(m object) {
	m["jsonrpc"] = "2.0"
	data, err := frame(m)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.unsent) > maxUnsent {
		err = errors.New("it has stopped reading its input")
	}
	if err != nil {
		c.fail(err)
		return
	}
	c.unsent = append(c.unsent, data...)
	signal(c.wake)
}

func signal(waiter chan<- struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

func (c *conn) notify(method string, params any) { c.send(object{"method": method, "params": params}) }

func (c *conn) forget(id string) chan message {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.calls, id)
	return c.calls[id]
}

// call makes a request, and repeats it while the server says that it was busy with a change.
func (c *conn) call(ctx context.Context, method string, params, result any) error {
	for {
		answer, err := c.callOnce(ctx, method, params)
		switch {
		case err != nil:
			return err
		case answer.Error == nil:
			if result != nil && answer.Result != nil && json.Unmarshal(answer.Result, result) != nil {
				return &refusal{Message: fmt.Sprintf("its answer to %s does not have the protocol's form", method)}
			}
			return nil
		case answer.Error.Code != contentModified && answer.Error.Code != serverCancelled:
			return answer.Error
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (c *conn) callOnce(ctx context.Context, method string, params any) (message, error) {
	answered := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.calls[strconv.Itoa(id)] = answered
	c.mu.Unlock()
	defer c.forget(strconv.Itoa(id))
	c.send(object{"id": id, "method": method, "params": params})
	select {
	case answer := <-answered:
		return answer, nil
	case <-c.life.Done():
		return message{}, context.Cause(c.life)
	case <-ctx.Done():
		c.notify("$/cancelRequest", object{"id": id})
		return message{}, context.Cause(ctx)
	}
}

// refused reports whether err is an answer of the server's, rather than the lack of one.
func refused(err error) bool {
	_, is := errors.AsType[*refusal](err)
	return is
}
