package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"
)

// Forward joins each connection that l accepts to one that dial makes. It returns once ctx ends or
// l is closed, and closes l and all the connections.
func Forward(ctx context.Context, l net.Listener, dial func(context.Context) (net.Conn, error)) error {
	var relays sync.WaitGroup
	defer relays.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	slots := make(chan struct{}, mostConnections)
	return accept(ctx, l, func(client net.Conn) {
		select {
		case slots <- struct{}{}:
		default:
			client.Close()
			return
		}
		relays.Go(func() {
			defer func() { <-slots }()
			defer client.Close()
			if server, err := dial(ctx); err == nil {
				relay(ctx, client, server, func() error { return nil })
			}
		})
	})
}

func accept(ctx context.Context, l net.Listener, handle func(net.Conn)) error {
	defer l.Close()
	defer context.AfterFunc(ctx, func() { l.Close() })()
	for {
		conn, err := l.Accept()
		switch {
		case err == nil:
			handle(conn)
		case ctx.Err() != nil || errors.Is(err, net.ErrClosed):
			return nil
		case errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE):
			time.Sleep(50 * time.Millisecond) // descriptors come free as connections end
		default:
			return err
		}
	}
}

// relay copies both ways until both have ended, and closes the connections. What the client sends
// passes only once opening has returned nil; the server may speak at once.
func relay(ctx context.Context, client, server net.Conn, opening func() error) {
	closeBoth := func() {
		client.Close()
		server.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	pass := func(dst, src net.Conn) {
		if err := pump(dst, src); err != nil {
			// A server may answer and hang up in the middle of an upload. Its answer gets time to arrive.
			time.AfterFunc(5*time.Second, closeBoth)
		}
		closeWrite(dst)
	}
	var download sync.WaitGroup
	defer download.Wait()
	download.Go(func() { pass(client, server) })
	if opening() != nil {
		closeBoth()
		return
	}
	pass(server, client)
}

func closeWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		conn.Close()
	}
}

var largeBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// pump copies src to dst. It holds a large buffer only while data is queueing up.
//
// It is not io.Copy, which on Linux would hold a pipe of 1 MiB for each idle stream: past 64 of
// them the kernel shrinks every new pipe of the same user.
func pump(dst, src net.Conn) error {
	small := make([]byte, 8<<10)
	for {
		full, err := copyOnce(dst, src, small)
		if full {
			large := largeBuffers.Get().(*[64 << 10]byte)
			for full {
				full, err = copyOnce(dst, src, large[:])
			}
			largeBuffers.Put(large)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func copyOnce(dst, src net.Conn, buffer []byte) (full bool, err error) {
	n, err := src.Read(buffer)
	if n > 0 {
		if _, err := dst.Write(buffer[:n]); err != nil {
			return false, err
		}
	}
	return err == nil && n == len(buffer), err
}
