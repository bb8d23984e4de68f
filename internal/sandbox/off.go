package sandbox

import (
	"context"
	"net"
	"os"
	"strconv"
	"sync"
)

// offBox confines nothing, and needs no supervisor.
type offBox struct {
	forest
	env []string

	mu    sync.Mutex
	rules layout
}

func startOff(plan Plan) *offBox {
	return &offBox{env: plan.Env, rules: layout{}.with(plan.Rules)}
}

func (b *offBox) files() files {
	b.mu.Lock()
	defer b.mu.Unlock()
	return files{b.rules}
}

func (b *offBox) Open(path string) (*os.File, error)       { return b.files().Open(path) }
func (b *offBox) Resolve(path string) (string, error)      { return b.files().Resolve(path) }
func (b *offBox) WriteFile(path string, data []byte) error { return b.files().WriteFile(path, data) }
func (b *offBox) Rename(from, to string) error             { return b.files().Rename(from, to) }
func (b *offBox) Remove(path string) error                 { return b.files().Remove(path) }

func (b *offBox) Extend(rules ...Rule) error {
	if err := checkRules(rules); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rules = b.rules.with(rules)
	return nil
}

func (b *offBox) Spawn(cmd Command) (Process, error) {
	program, env, err := prepare(cmd, b.env)
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	return b.plant(func() (*tree, error) {
		return startTree(program, cmd, &os.ProcAttr{Dir: cmd.Dir, Env: env, Files: streams(cmd, null)})
	})
}

func (b *offBox) Listen(port int) (net.Listener, error) { return net.Listen("tcp4", loopback(port)) }

func (b *offBox) Dial(ctx context.Context, port int) (net.Conn, error) {
	return dialLoopback(ctx, port)
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// dialLoopback tries both families: a server that binds "localhost" may have got either.
func dialLoopback(ctx context.Context, port int) (net.Conn, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "tcp4", loopback(port))
	if err != nil {
		if conn, err6 := dialer.DialContext(ctx, "tcp6", "[::1]:"+strconv.Itoa(port)); err6 == nil {
			return conn, nil
		}
	}
	return conn, err
}
