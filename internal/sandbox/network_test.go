//go:build linux

package sandbox_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"

	"kilogo/internal/sandbox"
	"kilogo/internal/testenv"
)

func hostServer(t *testing.T, network, address string) string {
	listener, err := net.Listen(network, address)
	testenv.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go greet(listener, "host")
	return listener.Addr().String()
}

func (w *world) cannotFetch(network, address string) {
	w.t.Helper()
	if out, _ := w.run("$SELF probe fetch " + network + " " + address); !strings.HasPrefix(out, "E") {
		w.t.Errorf("fetching %s gave %q, want an error", address, out)
	}
}

func TestHostServersAreOutOfReach(t *testing.T) {
	eachMode(t, confinedModes, func(t *testing.T, w *world) {
		t.Chdir(w.home) // a socket's path must be short
		hostServer(t, "unix", "agent.sock")
		abstract := hostServer(t, "unix", fmt.Sprint("@kilogo-test-", os.Getpid()))
		w.start().cannotFetch("tcp", hostServer(t, "tcp", "127.0.0.1:0"))
		w.cannotFetch("unix", "../../agent.sock")
		w.cannotFetch("unix", abstract)
		w.extend(sandbox.Write, w.home+"/agent.sock")
		w.prints("$SELF probe fetch unix ../../agent.sock", "host ok")
	})
}

func TestHostNetwork(t *testing.T) {
	eachMode(t, confinedModes, func(t *testing.T, w *world) {
		w.plan.HostNetwork = true
		w.start().prints("$SELF probe fetch tcp "+hostServer(t, "tcp", "127.0.0.1:0"), "host ok")
	})
}

func TestListen(t *testing.T) {
	eachMode(t, confinedModes, func(t *testing.T, w *world) {
		w.start()
		// A port that is taken on the host, as that of a granted database is.
		taken := hostServer(t, "tcp", "127.0.0.1:0")
		for _, port := range []int{0, int(netip.MustParseAddrPort(taken).Port())} {
			listener, err := w.Listen(port)
			testenv.Must(t, err)
			defer listener.Close()
			go greet(listener, "agent")
			if port == 0 {
				port = listener.Addr().(*net.TCPAddr).Port
			}
			w.prints(fmt.Sprint("$SELF probe fetch tcp 127.0.0.1:", port), "agent ok")
		}
	})
}

func TestDevServer(t *testing.T) {
	eachMode(t, allModes, func(t *testing.T, w *world) {
		w.start()
		server := w.spawn("exec $SELF probe serve tcp4 127.0.0.1:0")
		address := netip.MustParseAddrPort(server.line())
		w.spawn("exec $SELF probe serve unix dev.sock").line()
		w.extend(sandbox.Read, w.home+"/.ssh")
		w.prints("$SELF probe fetch tcp "+address.String(), "inside ok")
		w.prints("$SELF probe fetch unix dev.sock", "inside ok")

		conn, err := w.Dial(t.Context(), int(address.Port()))
		testenv.Must(t, err)
		defer conn.Close()
		if got, _ := io.ReadAll(conn); string(got) != "inside " {
			t.Errorf("the server said %q", got)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = w.Dial(cancelled, int(address.Port()))
		fails(t, err, context.Canceled)
		testenv.Must(t, server.Kill())
		_, err = w.Dial(t.Context(), int(address.Port()))
		fails(t, err, syscall.ECONNREFUSED)
	})
}

func TestDevServerIsKilledWithoutItsMainThread(t *testing.T) {
	eachMode(t, allModes, func(t *testing.T, w *world) {
		server := w.start().spawn("exec $SELF probe serve-without-main-thread")
		address := netip.MustParseAddrPort(server.line())
		testenv.Must(t, server.Kill())
		_, err := w.Dial(t.Context(), int(address.Port()))
		fails(t, err, syscall.ECONNREFUSED)
	})
}
