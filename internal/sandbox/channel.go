//go:build linux || darwin

package sandbox

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	maxMessage = 1 << 30
	maxPassed  = 4 // descriptors in one message: three streams and one for the exit code
	headerSize = 4
)

// channel carries messages with descriptors over one end of a socket pair. It blocks in the kernel:
// going through Go's poller would wake two more threads for each answer.
type channel struct {
	file *os.File
	mu   sync.Mutex // held from a request to its answer
}

func socketPair() (ours, theirs *os.File, err error) {
	fds, err := closeOnExecPair()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "sandbox"), nil
}

// use runs do with a descriptor that cannot be closed and reused meanwhile.
func use(file *os.File, do func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if controlErr := raw.Control(func(fd uintptr) { err = do(int(fd)) }); controlErr != nil {
		return controlErr
	}
	return err
}

func (c *channel) send(m message, passed ...*os.File) error {
	if len(m) > maxMessage {
		return syscall.EFBIG
	}
	var rights []byte
	if len(passed) > 0 {
		fds := make([]int, len(passed))
		for i, file := range passed {
			fds[i] = int(file.Fd()) // also makes it blocking, as a command expects of its streams
		}
		rights = unix.UnixRights(fds...)
		defer runtime.KeepAlive(passed)
	}
	parts := [][]byte{binary.LittleEndian.AppendUint32(nil, uint32(len(m))), m}
	return use(c.file, func(fd int) error {
		for len(parts[0])+len(parts[1]) > 0 {
			n, err := unix.SendmsgBuffers(fd, parts, rights, nil, 0)
			if errors.Is(err, unix.EINTR) {
				continue
			}
			if err != nil {
				return err
			}
			head := min(n, len(parts[0]))
			parts[0], parts[1], rights = parts[0][head:], parts[1][n-head:], nil
		}
		return nil
	})
}

// receive returns the next message. Each side sends one and then waits, so a read never runs into
// the one after.
func (c *channel) receive() (*fields, []*os.File, error) {
	buf, control := make([]byte, 512), make([]byte, unix.CmsgSpace(4*maxPassed))
	var n, controlSize int
	var passed []*os.File
	err := use(c.file, func(fd int) (err error) {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			n, controlSize, _, _, err = unix.Recvmsg(fd, buf, control, receiveFlags)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	headers, _ := unix.ParseSocketControlMessage(control[:controlSize]) // the kernel wrote them
	for i := range headers {
		fds, _ := unix.ParseUnixRights(&headers[i])
		for _, fd := range fds {
			passed = append(passed, adopt(fd))
		}
	}
	body, err := c.readRest(buf, n)
	if err != nil {
		closeAll(passed)
		return nil, nil, err
	}
	return &fields{rest: body}, passed, nil
}

// readRest completes the message whose first n bytes are in buf.
func (c *channel) readRest(buf []byte, n int) ([]byte, error) {
	if n < headerSize {
		if _, err := io.ReadFull(c.file, buf[n:headerSize]); err != nil {
			return nil, err
		}
		n = headerSize
	}
	size, body := int(binary.LittleEndian.Uint32(buf)), buf[headerSize:n]
	if size > maxMessage || size < len(body) {
		return nil, errMalformed
	}
	if size == len(body) {
		return body, nil
	}
	whole := make([]byte, size)
	_, err := io.ReadFull(c.file, whole[copy(whole, body):])
	return whole, err
}

// call sends a request and returns its answer, which starts with an error.
func (c *channel) call(m message, passed ...*os.File) (*fields, []*os.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch err := c.send(m, passed...); {
	case errors.Is(err, syscall.EFBIG), errors.Is(err, syscall.EBADF): // nothing was sent
		return nil, nil, err
	case err != nil:
		return nil, nil, ErrClosed
	}
	return c.answer()
}

func (c *channel) answer() (*fields, []*os.File, error) {
	answer, passed, err := c.receive()
	if err != nil {
		return nil, nil, ErrClosed
	}
	if err := answer.error(); err != nil {
		closeAll(passed)
		return nil, nil, err
	}
	return answer, passed, nil
}

// callForFile is call for a request that one descriptor answers.
func (c *channel) callForFile(m message) (*os.File, error) {
	_, passed, err := c.call(m)
	if err != nil {
		return nil, err
	}
	if len(passed) != 1 { // the kernel drops what does not fit
		closeAll(passed)
		return nil, syscall.EMFILE
	}
	return passed[0], nil
}

// handler answers a request with the fields after the error, and perhaps a file to give away.
type handler func(o op, args *fields, passed []*os.File) (message, *os.File, error)

// serve answers requests until the other end closes. It closes each passed file that handle leaves.
func (c *channel) serve(handle handler) {
	defer c.file.Close()
	for {
		args, passed, err := c.receive()
		if err != nil {
			return
		}
		answer, file, err := handle(op(args.int()), args, passed)
		closeAll(passed)
		answer = append(message{}.error(err), answer...)
		if file == nil {
			err = c.send(answer)
		} else {
			err = c.send(answer, file)
			file.Close()
		}
		if err != nil {
			return
		}
	}
}

func closeAll(files []*os.File) {
	for _, file := range files {
		if file != nil {
			file.Close()
		}
	}
}
