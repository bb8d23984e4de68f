package browser

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/coder/websocket"
)

// maxMessage bounds what the browser can make the agent hold.
const maxMessage = 64 << 20

// object is the parameters of a command.
type object = map[string]any

// message is a reply or an event of the DevTools protocol.
type message struct {
	ID        int
	SessionID string
	Method    string
	Params    json.RawMessage
	Result    json.RawMessage
	Error     *refusal
}

// refusal is the browser's answer to a command that it cannot carry out.
type refusal struct{ Message string }

func (r *refusal) Error() string { return r.Message }

var errGone = errors.New("the browser has crashed or was closed; navigate again to start a new one")

// transport carries whole messages.
type transport struct {
	read  func() ([]byte, error)
	write func([]byte) error
	close func() error
}

// overPipe frames messages as --remote-debugging-pipe does.
func overPipe(pipe io.ReadWriter, closePipe func() error) transport {
	scanner := bufio.NewScanner(pipe)
	scanner.Buffer(nil, maxMessage)
	searched := 0 // a long message arrives in many reads
	scanner.Split(func(data []byte, _ bool) (int, []byte, error) {
		i := bytes.IndexByte(data[searched:], 0)
		if i < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end := searched + i
		searched = 0
		return end + 1, data[:end], nil
	})
	return transport{
		read: func() ([]byte, error) {
			if scanner.Scan() {
				return scanner.Bytes(), nil
			}
			return nil, cmp.Or(scanner.Err(), io.EOF)
		},
		write: func(data []byte) error { _, err := pipe.Write(append(data, 0)); return err },
		close: closePipe,
	}
}

func overSocket(socket *websocket.Conn) transport {
	socket.SetReadLimit(maxMessage)
	return transport{
		read:  func() ([]byte, error) { _, data, err := socket.Read(context.Background()); return data, err },
		write: func(data []byte) error { return socket.Write(context.Background(), websocket.MessageText, data) },
		close: func() error { _ = socket.CloseNow(); return nil }, // it fails only if the browser was first
	}
}

// devtools is a connection to a browser.
type devtools struct {
	transport
	gone chan struct{}
	wake chan struct{}

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
	outbox  [][]byte
}

func newDevtools(t transport) *devtools {
	return &devtools{transport: t, gone: make(chan struct{}), wake: make(chan struct{}, 1), waiting: map[int]chan message{}}
}

// serve passes events to handle, in order, until the connection ends. handle must not wait for a reply.
func (d *devtools) serve(handle func(message)) {
	defer close(d.gone)
	go d.deliver()
	for {
		data, err := d.read()
		var m message
		if err != nil || json.Unmarshal(data, &m) != nil {
			return
		}
		if m.Method != "" {
			handle(m)
			continue
		}
		d.mu.Lock()
		if reply := d.waiting[m.ID]; reply != nil {
			delete(d.waiting, m.ID)
			reply <- m
		}
		d.mu.Unlock()
	}
}

// deliver does the writing, so that a browser which has stopped reading holds nobody up.
func (d *devtools) deliver() {
	for {
		select {
		case <-d.gone:
			return
		case <-d.wake:
		}
		d.mu.Lock()
		batch := d.outbox
		d.outbox = nil
		d.mu.Unlock()
		for _, data := range batch {
			_ = d.write(data) // a broken connection shows in the other direction
		}
	}
}

// post sends a command, to the browser itself if session is empty. reply may be nil.
func (d *devtools) post(session, method string, params object, reply chan message) (id int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lastID++
	data, _ := json.Marshal(struct { // parameters are strings and finite numbers
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  object `json:"params,omitempty"`
	}{d.lastID, session, method, params})
	if d.outbox = append(d.outbox, data); reply != nil {
		d.waiting[d.lastID] = reply
	}
	select {
	case d.wake <- struct{}{}:
	default:
	}
	return d.lastID
}

// tell sends a command whose outcome does not matter, or shows in other ways.
func (d *devtools) tell(session, method string, params object) { d.post(session, method, params, nil) }

// call sends a command and decodes its result into out, which may be nil.
func (d *devtools) call(ctx context.Context, session, method string, params object, out any) error {
	reply := make(chan message, 1)
	id := d.post(session, method, params, reply)
	select {
	case m := <-reply:
		if m.Error != nil {
			return m.Error
		}
		if out == nil {
			return nil
		}
		return json.Unmarshal(m.Result, out)
	case <-d.gone:
		return errGone
	case <-ctx.Done():
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.waiting, id)
		return context.Cause(ctx)
	}
}

func (d *devtools) isGone() bool {
	select {
	case <-d.gone:
		return true
	default:
		return false
	}
}
