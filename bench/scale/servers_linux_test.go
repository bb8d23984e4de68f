package scale

import (
	"bufio"
	"os"
	"strings"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

// These commands go on running, or need a server that does.
var ofServers = []command{
	{name: "web", args: "web --no-open", use: untilFirstPage},
	{name: "web-attach", args: "web --no-open --attach $IT", prints: "#ticket=", prepare: served},
	{name: "attach", args: "attach $IT --session $LONG", prepare: served, use: func(p project, args []string) func() {
		terminal := rig.OnTerminal(p.b, p.Command(args...))
		terminal.Await(p.last(longTurns, "entry %d"))
		return terminal.Close
	}},
}

// served returns the address of a server that lasts as long as the row.
func served(p project) string {
	p.Env = append(p.Env, "KILO_SERVER_PASSWORD="+rig.Password)
	return p.Serve().URL
}

func untilFirstPage(p project, args []string) func() {
	web := p.Command(args...)
	output, err := web.StdoutPipe()
	testenv.Must(p.b, err)
	testenv.Must(p.b, web.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	testenv.Must(p.b, err)
	if page := get(p, address.FindString(line)); !strings.Contains(page, "<script") {
		p.b.Errorf("the page has no app: %s", page)
	}
	return func() {
		testenv.Must(p.b, web.Process.Signal(os.Interrupt))
		testenv.Must(p.b, web.Wait())
	}
}
