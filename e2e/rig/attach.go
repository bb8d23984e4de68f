package rig

import (
	"bufio"
	"os"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/remote"
)

// Attach starts `kilogo serve` for the rest of the test, and returns a person's client of it with a new session.
// launch, if set, starts the process.
func (r *Rig) Attach(launch func(start func() error) error) (client *remote.Client, sessionID string) {
	r.t.Helper()
	const password = "dummy-password-41c7"
	cmd := r.Command("serve")
	cmd.Env = append(cmd.Environ(), "KILO_SERVER_PASSWORD="+password)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	output, err := cmd.StdoutPipe()
	must(r.t, err)
	if launch == nil {
		must(r.t, cmd.Start())
	} else {
		must(r.t, launch(cmd.Start))
	}
	r.t.Cleanup(func() { _ = cmd.Wait() }) // it has been interrupted
	line, err := bufio.NewReader(output).ReadString('\n')
	must(r.t, err)
	words := strings.Fields(line)
	client, err = remote.Connect(remote.Options{URL: words[len(words)-1], Username: "kilo", Password: password})
	must(r.t, err)
	r.t.Cleanup(func() { _ = client.Close() }) // the server has gone
	session, err := client.Open(api.Target{})
	must(r.t, err)
	return client, session.ID
}
