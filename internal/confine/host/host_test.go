//go:build unix

package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
)

// newMachine makes a home with files, each "path", "path=content" or "path->target". In those and
// in env, ~ is the home.
func newMachine(t *testing.T, env []string, files ...string) Machine {
	home := filepath.Join(subtree.Real(t.TempDir()), "home")
	for _, file := range files {
		name, content, _ := strings.Cut(strings.ReplaceAll(file, "~", home), "=")
		name, target, isLink := strings.Cut(name, "->")
		path := filepath.Join(home, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if isLink && err == nil {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	values := map[string]string{}
	for i := range env {
		env[i] = strings.ReplaceAll(env[i], "~", home)
		name, value, _ := strings.Cut(env[i], "=")
		values[name] = value
	}
	return Machine{
		Home: home, Env: env, Getenv: func(name string) string { return values[name] },
		Writable: subtree.Set{filepath.Join(home, "project")}, Private: subtree.Set{filepath.Join(home, ".local/share/kilogo")},
	}
}

func readable(rules []sandbox.Rule, path string) bool {
	deepest, access := "", sandbox.Hide
	for _, rule := range rules {
		if dir := subtree.Real(rule.Path); subtree.Has(dir, subtree.Real(path)) && len(dir) >= len(deepest) {
			deepest, access = dir, rule.Access
		}
	}
	return access != sandbox.Hide
}

func TestToolchainsAreShownAndSecretsBesideThemAreNot(t *testing.T) {
	shown := []string{
		"bin/script", ".local/bin/tool", ".local/lib/python3.12/site-packages/a.py", ".local/share/pipx/venvs/black/lib/a.py",
		".cargo/bin/cargo", ".rustup/toolchains/stable/lib/a", ".nvm/versions/node/v22/bin/node", ".pyenv/versions/3.12/lib/a",
		"miniconda/pkgs/a", "sdk/go/src/a.go", "sdk/go/pkg/tool/compile", "other/bin/run", "npm/lib/node_modules/dependency/a.js",
	}
	kept := []string{
		".ssh/key", ".aws/credentials", ".cargo/credentials.toml", ".nvm/.npmrc", ".nvm/versions/node/v22/etc/npmrc", "miniconda/.condarc", "bin/.env", "notes",
		".local/share/keyrings/a", ".local/share/kilogo/auth.json", "other/.env", "other/src/a.go", "Downloads/statement", ".config/gh/hosts.yml",
	}
	m := newMachine(t, []string{
		"PATH=~:~/.nvm/versions/node/v22/bin:~/bin:~/.local/bin:~/.cargo/bin:~/miniconda/bin:~/sdk/go/bin:~/other/bin:~/Downloads:~/project/bin:~/project/linked:/:.:",
		"JAVA_HOME=~", "LD_LIBRARY_PATH=~/.config:/etc",
	}, slices.Concat(shown, kept, []string{
		".nvm/versions/node/v22/include/node/a.h", "miniconda/conda-meta/a", "miniconda/bin/python", "sdk/go/bin/go", "npm/lib/node_modules/cli/cli.js", "bin/cli->~/npm/lib/node_modules/cli/cli.js",
		".local/share/pipx/venvs/black/pyvenv.cfg", ".local/share/pipx/venvs/black/bin/black", ".local/bin/black->~/.local/share/pipx/venvs/black/bin/black",
		"project/bin/steal->~/.aws/credentials", "project/linked->~/.aws", "bin/hop->~/project/bin/steal",
	})...)
	rules := m.Rules()
	for _, name := range slices.Concat(shown, kept) {
		if got := readable(rules, filepath.Join(m.Home, name)); got != slices.Contains(shown, name) {
			t.Errorf("%s: readable is %t", name, got)
		}
	}
	for _, path := range []string{"/etc/shadow", "/etc/ssl/private", "/etc/ssh/ssh_host_ed25519_key", "/etc/environment", "/var/log", "/run"} {
		if readable(rules, path) {
			t.Errorf("%s is readable", path)
		}
	}
}

func TestEnviron(t *testing.T) {
	m := Machine{Env: []string{
		"PATH=/bin", "LC_ALL=C", "LC_API_TOKEN=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "SSH_AUTH_SOCK=/s", "HTTPS_PROXY=http://u:dummy@example.org",
		"GOPROXY=https://u:dum/my@example.org,https://dummy@example.com|direct", "NPM_CONFIG_REGISTRY=https://example.org/@scope", "APP_URL=https://u:p@example.org",
	}}
	want := []string{"PATH=/bin", "LC_ALL=C", "GOPROXY=https://example.org,https://example.com|direct", "NPM_CONFIG_REGISTRY=https://example.org/@scope", "APP_URL=https://u:p@example.org"}
	if got := m.Environ([]string{"APP_*"}); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSettingsKeepMirrorsAndDropCredentials(t *testing.T) {
	m := newMachine(t, nil,
		".npmrc=\ufeff@team:registry=https://mirror.example.org/\r\n//mirror.example.org/:_authToken=dummy\r\n_auth=dummy\r\n",
		".config/pip/pip.conf=[global]\nindex-url = https://u:dummy@mirror.example.org/simple\nclient-cert = dummy\n",
		".cargo/config.toml=[registry]\ntoken = \"dummy\"\n[source.m]\nregistry = \"sparse+https://mirror.example.org/\"\n[env]\nKEY = \"dummy\"\n",
		".m2/settings.xml=<settings><servers><server><password>dummy</password></server></servers><mirrors><mirror><url>https://mirror.example.org</url></mirror></mirrors></settings>")
	files := m.Settings()
	for _, name := range []string{".npmrc", ".config/pip/pip.conf", CargoSettings, ".m2/settings.xml"} {
		if text := string(files[name]); !strings.Contains(text, "https://mirror.example.org") || strings.Contains(text, "dummy") {
			t.Errorf("%s is %q", name, text)
		}
	}
}

func TestCaches(t *testing.T) {
	m := newMachine(t, []string{"GOPROXY=off", "GOCACHE=~/fast", "PIP_CACHE_DIR=~"}, "fast/a", "go/pkg/mod/cache/download/a", ".npm/_cacache/a", ".npm/_logs/a")
	for overlays, want := range map[bool][]string{
		true:  {"GOCACHE=" + m.Home + "/fast", "npm_config_cache=" + m.Home + "/.npm", "PIP_CACHE_DIR=/store/own/pip", "CARGO_HOME=/store/own/cargo"},
		false: {"GOCACHE=/store/own/go-build", "GOPROXY=file://" + m.Home + "/go/pkg/mod/cache/download|off"},
	} {
		caches := m.Caches("/store", overlays)
		for _, entry := range want {
			if !slices.Contains(caches.Env, entry) {
				t.Errorf("no %s in %q", entry, caches.Env)
			}
		}
		if readable(caches.Rules, m.Home+"/.npm/_logs/a") || readable(caches.Rules, m.Home+"/.npm/_cacache/a") != overlays {
			t.Errorf("with overlays %t: %v", overlays, caches.Rules)
		}
	}
}
