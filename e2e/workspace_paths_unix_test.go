//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func TestAProjectKeepsThePathByWhichItWasEntered(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	r.Write(".env", "KEY=dummy-secret\n")
	r.Write("sub/file", "")
	r.Write(filepath.Join(r.Base, "neighbor"), "dummy-secret\n")
	link := filepath.Join(r.Home, "my code")
	testenv.Must(t, os.Symlink(r.Base, link))
	project := filepath.Join(link, "project")
	r.Dir = filepath.Join(project, "sub")
	r.Env = append(r.Env, "PWD="+r.Dir)
	r.Script(toolsStep("edit", toolsArgs{"filePath": project + "/greeting.txt", "oldString": "hello", "newString": "goodbye"}, "Edited") +
		toolsBash("cd '"+project+"'; cat greeting.txt .env '"+link+"/neighbor'", "goodbye") + "reject dummy-secret\nsay Done.\n" +
		toolsBash("touch '"+project+"/other.txt' || expr 40 + 2", "42") + "say Refused.")
	r.Run("run", "change the greeting").OK("Done.")
	r.Run("run", "--agent", "ask", "try to write").OK("Refused.")
	r.Run("undo").OK("restored  greeting.txt")
}

func TestEveryUntrackedEnvFileIsHiddenFromCommands(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("deploy/prod.env", "KEY=dummy-secret\n")
	r.Write("sample.env", "KEY=placeholder\n")
	r.Write("jest.env.js", "KEY=source\n")
	r.Script(toolsBash("grep -r KEY .", "placeholder", "KEY=source") + "reject dummy-secret\nsay Done.")
	r.Run("run", "look for the key").OK("Done.")
	r.Run("sandbox", "exec", "--allow-read", "deploy/prod.env", "--", "cat", "deploy/prod.env").OK("dummy-secret")
}
