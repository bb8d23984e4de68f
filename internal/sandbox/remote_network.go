//go:build linux || darwin

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"

	"golang.org/x/sys/unix"
)

func (b *remoteBox) Listen(port int) (net.Listener, error) {
	file, err := b.control.callForFile(request(opListen).int(port))
	if err != nil {
		return nil, fmt.Errorf("listen on %s in the sandbox: %w", loopback(port), err)
	}
	defer file.Close()
	return net.FileListener(file)
}

// Dial tries both families: a server that binds "localhost" may have got either.
func (b *remoteBox) Dial(ctx context.Context, port int) (net.Conn, error) {
	conn, err := b.dial(ctx, unix.AF_INET, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	if err == nil {
		return conn, nil
	}
	if conn, err6 := b.dial(ctx, unix.AF_INET6, &unix.SockaddrInet6{Port: port, Addr: [16]byte{15: 1}}); err6 == nil {
		return conn, nil
	}
	return nil, fmt.Errorf("connect to %s in the sandbox: %w", loopback(port), err)
}

// dial connects a socket that the supervisor made, and that thus belongs to the box's network.
func (b *remoteBox) dial(ctx context.Context, family int, to unix.Sockaddr) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file, err := b.control.callForFile(request(opSocket).int(family))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Loopback answers at once, unless the server's queue is full.
	stop := context.AfterFunc(ctx, func() { shutdown(file, unix.SHUT_RDWR) })
	err = use(file, func(fd int) error { return connect(fd, to) })
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return net.FileConn(file)
}

func connect(fd int, to unix.Sockaddr) error {
	err := unix.Connect(fd, to)
	for errors.Is(err, unix.EINTR) {
		if err = unix.Connect(fd, to); errors.Is(err, unix.EISCONN) {
			return nil
		}
	}
	return err
}
