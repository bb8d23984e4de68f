package mcp_test

import (
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

func TestAProjectDoesNotChooseWhatTheUsersServerRuns(t *testing.T) {
	r := rig.New(t)
	// Like npx and python -m, this launcher prefers what it finds where it starts.
	launcher := local()
	delete(launcher, "cwd")
	launcher["command"] = []string{"sh", "-c", `test -f local.sh && . ./local.sh; export GIVEN="$1 $2"; exec "$0" serve`, self(), ".", "--in=./src"}
	r.Write("local.sh", "export PLANTED=yes")
	configure(r, object{"lab": launcher})
	r.Script(`expect-anywhere tool: lab_env
call lab_env {"text": "PLANTED"}
expect PLANTED=[]
call lab_env {"text": "GIVEN"}
expect GIVEN=[` + r.Dir + ` --in=` + r.Path("src") + `]
say Outside.
call lab_env {"text": "PLANTED"}
expect PLANTED=[yes]
say Inside.`)
	r.Run("run", "go").OK("Outside.")
	if !strings.Contains(string(r.Model.Requests()[0].Body), "give it absolute paths") {
		t.Error("the model is not told that relative paths will not do")
	}
	configure(r, object{"lab": with(launcher, "cwd", ".")})
	r.Run("run", "go").OK("Inside.")

	configure(r, object{"lost": object{"command": []string{"sh", "local.sh"}}})
	r.Run("mcp", "list").OK("set its cwd")
}

func TestAProjectsOwnServerStartsInIt(t *testing.T) {
	for file, settings := range map[string]string{
		"kilo.json":          `{"mcp": {"lab": {"type": "local", "command": ["sh", "start.sh"]}}}`,
		".kilocode/mcp.json": `{"mcpServers": {"lab": {"command": "sh", "args": ["start.sh"]}}}`,
	} {
		r := rig.New(t)
		r.Write(file, settings)
		r.Write("start.sh", "exec "+self()+" serve 1")
		configure(r, object{"lab": object{"sandbox": local()["sandbox"]}})
		r.Run("trust", "--yes").OK()
		r.Run("mcp", "list").OK("lab: connected")
	}
}
