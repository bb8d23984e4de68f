package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"kilogo/internal/atomicfile"
	"kilogo/internal/config"
	"kilogo/internal/session"
)

const (
	kiloPort         = 4096
	passwordVariable = "KILO_SERVER_PASSWORD"
)

// place is where a server listens.
type place struct {
	hostname, socket    string
	port, preferredPort uint16
}

// listen returns a listener, and the URL at which clients find it.
func (p place) listen(streams Streams) (net.Listener, string, error) {
	if p.socket != "" {
		return listenOnSocket(p.socket)
	}
	on := func(port uint16) (net.Listener, error) {
		return net.Listen("tcp", net.JoinHostPort(cmp.Or(p.hostname, "127.0.0.1"), strconv.Itoa(int(port))))
	}
	listener, err := on(cmp.Or(p.port, p.preferredPort))
	if err != nil && p.port == 0 {
		listener, err = on(0)
	}
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another --port or --hostname", err)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		streams.warn("other machines can reach the server, and nothing encrypts its password or your code on the way; prefer an ssh tunnel to 127.0.0.1")
	}
	return listener, "http://" + listener.Addr().String(), nil
}

func listenOnSocket(path string) (net.Listener, string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, "", err
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // a killed server left it; if it stays, Listen says so
		}
	}
	listener, err := net.Listen("unix", path)
	if err == nil {
		// Whoever connects before this still needs the password.
		if err = os.Chmod(path, 0o600); err != nil {
			listener.Close()
		}
	}
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another --socket, with a path of under 100 bytes", err)
	}
	return listener, "unix://" + filepath.ToSlash(path), nil
}

// account is what a client signs in with.
type account struct{ username, password string }

func accountOf(username, password string) account {
	return account{cmp.Or(username, os.Getenv("KILO_SERVER_USERNAME"), "kilo"), cmp.Or(password, os.Getenv(passwordVariable))}
}

// passwordFile is in the data folder, which no sandbox shows.
func passwordFile(dirs config.Dirs, address string) string {
	return filepath.Join(dirs.Data, "servers", session.ProjectID(address)[:16])
}

// generate makes up a password, and leaves it where the user's own clients find it.
func (a *account) generate(streams Streams, dirs config.Dirs, address string) (forget func(), err error) {
	a.password = rand.Text()
	file := passwordFile(dirs, address)
	if err = os.MkdirAll(filepath.Dir(file), 0o700); err == nil {
		err = atomicfile.Write(file, []byte(a.password))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot store the server's password; set %s instead: %w", passwordVariable, err)
	}
	// The password itself is never printed: a log may lie in the workspace, where commands can read it.
	fmt.Fprintf(streams.Err, "The password of user %s is in %s\n", a.username, file)
	return func() { _ = os.Remove(file) }, nil // it is worthless by then
}
