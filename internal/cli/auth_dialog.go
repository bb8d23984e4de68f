package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	tty "golang.org/x/term"

	"kilogo/internal/clip"
	"kilogo/internal/config"
	"kilogo/internal/programs"
	"kilogo/internal/rest"
	"kilogo/internal/term"
)

// loginDialog talks to a person at a terminal, or reads a key from a pipe.
type loginDialog struct {
	ctx     context.Context
	streams Streams
}

func (d loginDialog) terminal() (fd int, ok bool) {
	fd = int(d.streams.In.Fd())
	return fd, tty.IsTerminal(fd)
}

func (d loginDialog) chooseProvider(ids []string) (string, error) {
	list := term.Line(strings.Join(ids, ", "))
	if _, ok := d.terminal(); !ok {
		return "", fmt.Errorf("name a provider, as in `kilogo auth login anthropic`: %s", list)
	}
	fmt.Fprintf(d.streams.Err, "Providers: %s\nProvider: ", list)
	line, err := rest.Await(d.ctx, func() (string, error) { return bufio.NewReader(d.streams.In).ReadString('\n') })
	if line = strings.TrimSpace(line); line == "" || err != nil {
		return "", errors.New("no provider was chosen")
	}
	return strings.ToLower(line), nil
}

// Secret reads without echo.
func (d loginDialog) Secret(question string) (string, error) {
	fd, ok := d.terminal()
	if !ok {
		return rest.Await(d.ctx, d.readPiped)
	}
	// Raw mode comes before the prompt, so that a quick paste is not echoed, and lifts the
	// terminal's limit on the length of a line.
	state, err := tty.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer tty.Restore(fd, state) //nolint:errcheck // nothing more can be done for the terminal
	screen := tty.NewTerminal(struct {
		io.Reader
		io.Writer
	}{d.streams.In, d.streams.Err}, "")
	key, err := rest.Await(d.ctx, func() (string, error) { return screen.ReadPassword(term.Line(question) + ": ") })
	if errors.Is(err, io.EOF) {
		return "", errors.New("cancelled; nothing was stored")
	}
	return key, err
}

func (d loginDialog) readPiped() (string, error) {
	const most = 64 << 10
	key, err := io.ReadAll(clip.Decode(io.LimitReader(d.streams.In, most+1)))
	if len(key) > most {
		return "", errors.New("the input is over 64 KiB, which is more than any key; give the key alone")
	}
	return string(key), err
}

// Visit prints the address, and opens it for a person at a desktop.
func (d loginDialog) Visit(address, code string) {
	fmt.Fprintln(d.streams.Err, "Open", term.Line(address))
	if code != "" {
		fmt.Fprintln(d.streams.Err, "Your code is", term.Line(code))
	}
	fmt.Fprintln(d.streams.Err, "Waiting for the sign-in; Ctrl-C cancels.")
	if _, ok := d.terminal(); ok {
		browse(address)
	}
}

// browse opens a page that another party has named, unless its address could start some other program.
func browse(address string) {
	if strings.HasPrefix(address, "https://") {
		openInBrowser(address)
	}
}

// openInBrowser opens a page, if there is a desktop.
func openInBrowser(address string) {
	var opener []string
	switch {
	case runtime.GOOS == "darwin":
		opener = []string{"open", address}
	case runtime.GOOS == "windows":
		opener = []string{"rundll32", "url.dll,FileProtocolHandler", address}
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		opener = []string{"xdg-open", address}
	default:
		return
	}
	cfg, err := loader(config.Flags{})("")
	if err != nil { // signing in does not need a sound configuration
		cfg, err = config.Locate(config.Options{Env: os.Environ()})
	}
	if err != nil {
		return
	}
	if cmd, err := cfg.Outside().Command(context.Background(), programs.Named(opener[0], "opening a page"), opener[1:]...); err == nil {
		go cmd.Run() //nolint:errcheck // the address is on the screen
	}
}
