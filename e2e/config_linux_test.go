package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func TestConfigTrustAsksOnATerminal(t *testing.T) {
	r := rig.New(t)
	r.Write("kilo.json", `{"shell": "./wrapper"}`)
	answer := func(typed string) rig.Result {
		keyboard, terminal, err := pty.Open()
		testenv.Need(t, err == nil, "a pseudo-terminal")
		defer keyboard.Close()
		defer terminal.Close()
		if _, err := keyboard.WriteString(typed); err != nil {
			t.Fatal(err)
		}
		cmd := r.Command("trust")
		cmd.Stdin = terminal
		return r.Finish(cmd)
	}
	answer("\n").Fails(`shell = "./wrapper"`, "[y/N]", "nothing was approved")
	r.Run("debug", "config").OK("shell is ignored")
	answer("y\n").OK("Trusted")
	r.Run("debug", "config").OK(`shell = "./wrapper"`)
}

func TestConfigManagedOutranksFlagsAndVariables(t *testing.T) {
	r := rig.New(t)
	r.Env = append(r.Env, `KILO_PERMISSION="allow"`)
	etc := filepath.Join(r.Base, "etc")
	r.Write(filepath.Join(etc, "kilo/kilo.json"), `{"sandbox": {"network": "deny"}, "permission": {"webfetch": "deny"}}`)
	// The stand-in for /etc exists only in this command's own mount namespace.
	withEtc := func(args ...string) *exec.Cmd {
		prefix := []string{"--map-root-user", "--mount", "sh", "-c", `mount --bind "$0" /etc && exec "$@"`, etc}
		cmd := exec.Command(testenv.Program(t, "unshare"), append(prefix, args...)...)
		cmd.Dir, cmd.Env = r.Dir, r.Env
		return cmd
	}
	testenv.Need(t, withEtc("true").Run() == nil, "user and mount namespaces")
	result := r.Finish(withEtc(rig.Binary(), "debug", "config", "--no-sandbox", "--allow-host", "git.example.org")).OK(
		"--no-sandbox: sandbox.enabled is ignored", "sandbox.enabled = true  # /etc/kilo/kilo.json", "sandbox.allowed_hosts = []",
		`permission.webfetch = "deny"  # /etc/kilo/kilo.json:1:49, above all other rules`)
	if strings.Contains(result.Stdout, "git.example.org") {
		t.Errorf("the flag added a host: %s", result)
	}
}
