package rig

import (
	"os"
	"sync"

	"github.com/coder/acp-go-sdk"

	"kilogo/internal/testenv"
)

// ACP starts `kilogo acp` for an editor. stop waits for its end, as the test's end does too.
func (r *Rig) ACP(editor acp.Client) (agent *acp.ClientSideConnection, stop func()) {
	r.t.Helper()
	cmd := r.Command("acp")
	in, err := cmd.StdinPipe()
	testenv.Must(r.t, err)
	out, err := cmd.StdoutPipe()
	testenv.Must(r.t, err)
	cmd.Stderr = os.Stderr
	testenv.Must(r.t, cmd.Start())
	stop = sync.OnceFunc(func() { in.Close(); _ = cmd.Wait() }) // the test's end kills it
	r.t.Cleanup(stop)
	agent = acp.NewClientSideConnection(editor, in, out)
	_, err = agent.Initialize(r.t.Context(), acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	testenv.Must(r.t, err)
	return agent, stop
}
