package browser

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/coder/websocket"

	"kilogo/internal/rest"
	"kilogo/internal/workspace"
)

// launcher gives the browser its standard streams as descriptors 3 and 4, and a profile that goes
// when it does. TMPDIR is relative because the path of a socket in it has to be short.
const launcher = `profile=$(mktemp -d) && cd "$profile" || exit
TMPDIR=. XDG_CONFIG_HOME="$profile" XDG_CACHE_HOME="$profile" "$@" --user-data-dir="$profile" --remote-debugging-pipe 3<&0 4>&1 </dev/null >&2
cd / && rm -rf "$profile"`

// exitGrace is how long the browser has to end by itself, so that its profile is removed.
const exitGrace = 3 * time.Second

func (o Options) flags(filesHost string) []string {
	flags := []string{
		"--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--no-default-browser-check", "--no-startup-window",
		"--mute-audio", "--hide-scrollbars", "--password-store=basic", "--use-mock-keychain", "--disable-breakpad",
		"--disable-extensions", "--disable-component-extensions-with-background-pages", "--disable-default-apps",
		"--disable-sync", "--disable-component-update", "--disable-background-networking", "--disable-quic", "--disable-auto-reload",
		"--allow-insecure-localhost", // a dev server signs its own certificate
		"--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding",
		// No list of switches stops all of the browser's own requests. So its own proxy is one that
		// does not exist, and only the context of the agent's pages gets the real one.
		"--proxy-server=nowhere.invalid:1", "--host-resolver-rules=MAP nowhere.invalid ~NOTFOUND, MAP " + filesHost + " ~NOTFOUND",
		// These would ask Google about a page, or try it on another port, from that context.
		"--disable-features=AutofillServerCommunication,OptimizationHints,Translate,MediaRouter,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable," +
			"PreconnectToSearch,BackForwardCache,IsolateSandboxedIframes," +
			// These would start processes for an address bar that nobody sees, and for a tab that may never come.
			"WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,InitialWebUI,SpareRendererForSitePerProcess",
	}
	if o.Confined {
		// Its own sandbox needs namespaces, which ours refuses. Without that, a process for each
		// site protects nothing, and would keep frames out of the snapshot.
		return append(flags, "--no-sandbox", "--disable-site-isolation-trials")
	}
	if os.Geteuid() == 0 {
		return append(flags, "--no-sandbox") // it does not start otherwise
	}
	return flags
}

// launch starts the browser. complaints returns what it has said of its troubles.
func (o Options) launch(ctx context.Context, filesHost string) (_ transport, complaints func() string, err error) {
	program, err := o.Program()
	if err != nil {
		return transport{}, nil, err
	}
	argv := append([]string{program}, o.flags(filesHost)...)
	if runtime.GOOS == "windows" {
		return launchWithPort(ctx, o.Workspace, argv)
	}
	// Without a sandbox, it would otherwise talk to the user's desktop.
	process, err := o.Workspace.Pipe(append([]string{"/bin/sh", "-c", launcher, "browser"}, argv...), "DBUS_SESSION_BUS_ADDRESS=disabled:")
	if err != nil {
		return transport{}, nil, err
	}
	return overPipe(process, func() error { return process.Close(exitGrace) }), process.Stderr, nil
}

// launchWithPort is for Windows, where a program cannot be handed further descriptors, and where
// there is no sandbox with a loopback and a temporary folder of its own.
func launchWithPort(ctx context.Context, ws *workspace.Dir, argv []string) (_ transport, complaints func() string, err error) {
	profile, err := os.MkdirTemp("", "kilogo-browser-")
	if err != nil {
		return transport{}, nil, err
	}
	process, err := ws.Pipe(append(argv, "--user-data-dir="+profile, "--remote-debugging-port=0"))
	if err != nil {
		return transport{}, nil, errors.Join(err, os.Remove(profile))
	}
	go io.Copy(io.Discard, process) //nolint:errcheck // it only must not block
	end := func() error { return errors.Join(process.Close(0), os.RemoveAll(profile)) }
	var link transport
	err = poll(ctx, func() bool {
		written, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort")) // missing until it listens
		fields := strings.Fields(string(written))
		if len(fields) == 2 {
			link, _ = attach(ctx, "ws://127.0.0.1:"+fields[0]+fields[1]) // the file may be half written
		}
		return link.close != nil
	})
	if err != nil {
		return transport{}, nil, errors.Join(fmt.Errorf("%w\n%s", err, process.Stderr()), end())
	}
	hangUp := link.close
	link.close = func() error { return errors.Join(hangUp(), end()) }
	return link, process.Stderr, nil
}

// attach connects to a browser that listens for a debugger.
func attach(ctx context.Context, address string) (transport, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return transport{}, errors.New("it is not a URL such as http://127.0.0.1:9222")
	}
	client := rest.NewClient(func(string) string { return "" }, func(string) {}) // no proxy leads to it
	if !strings.HasPrefix(parsed.Scheme, "ws") {
		var version struct{ WebSocketDebuggerURL string }
		if err := (rest.Call{URL: parsed.JoinPath("json/version").String()}).Do(ctx, client, &version); err != nil {
			return transport{}, err
		}
		// Only the path is taken: if Chrome is not running, that port may be a server of the agent's.
		if named, err := url.Parse(version.WebSocketDebuggerURL); err == nil {
			parsed.Path = named.Path
		}
	}
	socket, _, err := websocket.Dial(ctx, parsed.String(), &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial does
	if err != nil {
		return transport{}, err
	}
	return overSocket(socket), nil
}

// poll returns once done does, or ctx ends.
func poll(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}
