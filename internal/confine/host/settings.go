package host

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"kilogo/internal/programs"
	"kilogo/internal/subtree"
)

// Settings returns copies of the user's package manager settings, by their path in a home folder.
// They keep where packages come from, and nothing with which to sign in.
func (m Machine) Settings() map[string][]byte {
	config := m.setting("XDG_CONFIG_HOME", ".config")
	home := func(name string) string { return filepath.Join(m.Home, name) }
	files := map[string][]byte{
		".npmrc": keepKeys([]string{"registry", "cafile", "strict-ssl", "save-exact", "legacy-peer-deps", "ignore-scripts", "audit", "fund"},
			"/etc/npmrc", m.setting("NPM_CONFIG_USERCONFIG", ".npmrc")),
		// pip refuses a section that occurs twice in a file, and reads all three of these.
		".pip/pip.conf":        keepKeys(pipKeys, firstOf(home(".pip/pip.conf"), "/etc/pip.conf")),
		".config/pip/pip.conf": keepKeys(pipKeys, filepath.Join(config, "pip/pip.conf")),
		".config/uv/uv.toml":   keepKeys([]string{"index-url", "url", "name", "default", "native-tls", "python-preference"}, filepath.Join(config, "uv/uv.toml")),
		goSettings():           keepKeys(passedVariables, m.goSettingsFile()),
		".m2/settings.xml":     mavenMirrors(home(".m2/settings.xml")),
		CargoSettings: keepKeys([]string{"replace-with", "registry", "index", "protocol", "git-fetch-with-cli", "offline", "cainfo", "jobs", "linker", "rustflags"},
			filepath.Join(m.setting("CARGO_HOME", ".cargo"), "config.toml")),
	}
	for name, text := range files {
		if len(text) == 0 {
			delete(files, name)
		}
	}
	return files
}

// CargoSettings is the key, in Settings, of a file that Cargo reads from CARGO_HOME.
const CargoSettings = ".cargo/config.toml"

var pipKeys = []string{"index-url", "extra-index-url", "trusted-host", "cert", "timeout", "require-virtualenv"}

// goSettings is where `go env -w` writes, in a home folder.
func goSettings() string {
	if runtime.GOOS == "darwin" {
		return "Library/Application Support/go/env"
	}
	return ".config/go/env"
}

func (m Machine) goSettingsFile() string {
	if config := m.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(config) && m.Getenv("GOENV") == "" && runtime.GOOS != "darwin" {
		return filepath.Join(config, "go/env")
	}
	return m.setting("GOENV", goSettings())
}

// goSetting returns one of the Go tool's settings, which the environment overrides.
func (m Machine) goSetting(name, fallback string) string {
	return cmp.Or(m.Getenv(name), valueIn(m.goSettingsFile(), name), fallback)
}

// goProxy returns where modules come from. The default is in a file of the toolchain.
func (m Machine) goProxy() string {
	program, _ := programs.Outside{Getenv: m.Getenv, Writable: m.Writable}.Find(programs.Named("go", "")) // without it there is no such file
	root := filepath.Dir(filepath.Dir(subtree.Real(program)))
	return m.goSetting("GOPROXY", valueIn(filepath.Join(root, "go.env"), "GOPROXY"))
}

func valueIn(file, key string) string {
	_, value, _ := strings.Cut(strings.TrimSpace(string(keepKeys([]string{key}, file))), "=")
	return value
}

func firstOf(paths ...string) string { return paths[max(0, slices.IndexFunc(paths, exists))] }

// keepKeys returns, of files made of [section] and key=value lines, the one-line settings with
// one of the keys, under their sections.
func keepKeys(keys []string, paths ...string) []byte {
	var kept bytes.Buffer
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		section := ""
		for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
			line = strings.TrimSpace(line)
			key, value, _ := strings.Cut(line, "=")
			if strings.HasPrefix(key, "@") { // npm's registry for a scope
				_, key, _ = strings.Cut(key, ":")
			}
			switch {
			case strings.HasPrefix(line, "["):
				section = line[:strings.LastIndex(line, "]")+1] + "\n"
			case slices.Contains(keys, strings.TrimSpace(key)) && strings.Count(value, "[") == strings.Count(value, "]"):
				kept.WriteString(withoutPasswords(section + line + "\n"))
				section = ""
			}
		}
	}
	return kept.Bytes()
}

// mavenMirrors returns Maven settings that hold only the mirrors of the file at path.
func mavenMirrors(path string) []byte {
	var settings struct {
		XMLName xml.Name `xml:"settings"`
		Mirrors []struct {
			ID  string `xml:"id"`
			URL string `xml:"url"`
			Of  string `xml:"mirrorOf"`
		} `xml:"mirrors>mirror"`
	}
	text, err := os.ReadFile(path)
	if err != nil || xml.Unmarshal(text, &settings) != nil || len(settings.Mirrors) == 0 {
		return nil
	}
	text, _ = xml.Marshal(settings)
	return []byte(withoutPasswords(string(text)))
}

// mavenHasCredentials reports whether Maven settings say how to sign in to a server or proxy.
func mavenHasCredentials(text []byte) bool {
	for len(text) > 0 {
		var active []byte
		active, text, _ = bytes.Cut(text, []byte("<!--"))
		if bytes.Contains(active, []byte("<server>")) || bytes.Contains(active, []byte("<password>")) {
			return true
		}
		_, text, _ = bytes.Cut(text, []byte("-->"))
	}
	return false
}
