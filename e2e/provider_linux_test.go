package e2e

import (
	"io"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"kilogo/internal/testenv"
)

func TestProviderPromptDoesNotEchoTheKey(t *testing.T) {
	p := newProviderRig(t)
	for _, c := range [][2]string{{"half-dummy\x03", "cancelled"}, {"typed-dummy-key\r", "Stored"}} {
		screen, terminal, err := pty.Open()
		testenv.Need(t, err == nil, "a pseudo-terminal")
		cmd := p.Command("auth", "login")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
		_, _ = io.WriteString(screen, "xai\n")
		p.startUntil(cmd, screen, "API key for xAI: ")
		terminal.Close()
		_, _ = io.WriteString(screen, c[0])
		shown, _ := io.ReadAll(screen) // it ends with an error once the terminal has no user
		_ = cmd.Wait()
		screen.Close()
		p.lacks(string(shown), "dummy")
		p.has(string(shown), c[1])
	}
	p.has(p.Read(p.storePath()), `"typed-dummy-key"`)
}

func TestProviderKeychain(t *testing.T) {
	busDaemon, keyring, send := testenv.Program(t, "dbus-daemon"), testenv.Program(t, "gnome-keyring-daemon"), testenv.Program(t, "dbus-send")
	_, nameless := user.LookupId(strconv.Itoa(os.Getuid()))
	testenv.Need(t, nameless == nil, "a user with a name, for D-Bus")
	p := newProviderRig(t)
	p.Write("bus.conf", `<busconfig><type>session</type><listen>unix:path=`+p.Base+`/bus</listen>
		<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`)
	p.setenv("KILOGO_KEYCHAIN=", "DBUS_SESSION_BUS_ADDRESS=unix:path="+p.Base+"/bus", "XDG_RUNTIME_DIR="+p.Base)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Env = p.Env
		t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed it
		return cmd
	}
	bus := command(busDaemon, "--config-file="+p.Path("bus.conf"), "--nofork", "--print-address")
	address, err := bus.StdoutPipe()
	p.check(err)
	p.startUntil(bus, address, "\n")

	p.configure(`{"provider": {"xai": {"api": "$URL/v1"}}}`)
	p.login("early-dummy-key", "xai").OK("keychain did not take", "kilogo's auth.json")

	service := command(keyring, "--foreground", "--unlock", "--components=secrets")
	service.Stdin = strings.NewReader("dummy-password")
	p.check(service.Start())
	for deadline := time.Now().Add(time.Minute); command(send, "--session", "--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets/collection/login",
		"org.freedesktop.DBus.Properties.Get", "string:org.freedesktop.Secret.Collection", "string:Locked").Run() != nil; {
		if time.Now().After(deadline) {
			t.Fatal("the keyring did not start")
		}
	}
	items := func() int {
		found, err := command(send, "--session", "--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets",
			"org.freedesktop.Secret.Service.SearchItems", "dict:string:string:service,kilogo").Output()
		p.check(err)
		return strings.Count(string(found), "object path")
	}
	p.login("first-dummy-key", "xai").OK("in the system keychain")
	p.login("chain-dummy-key", "xai").OK("in the system keychain")
	p.equal("items", items(), 1)
	p.lacks(p.Read(p.storePath()), "dummy-key")

	p.Write("leak.txt", "chain-dummy-key")
	p.serveModel("/v1/chat/completions", `call read {"filePath": "leak.txt"}
		reject-anywhere chain-dummy-key
		say hello`, "Authorization: Bearer chain-dummy-key")
	p.Run("run", "hi").OK("hello")
	without := p.Command("run", "hi")
	without.Env = append(without.Env, "KILOGO_KEYCHAIN=off")
	p.Finish(without).Fails("unlock the keychain")
	p.Run("auth", "logout", "xai").OK()
	p.equal("items", items(), 0)
}
