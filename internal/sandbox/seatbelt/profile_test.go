package seatbelt

import (
	"regexp"
	"strings"
	"testing"
)

// decide reads a profile as macOS is known to: the last matching rule for an operation decides.
func decide(args []string, operation, name string) bool {
	parameters := map[string]string{}
	for _, definition := range args[2:] {
		key, value, _ := strings.Cut(strings.TrimPrefix(definition, "-D"), "=")
		parameters[key] = value
	}
	allowed := false
	rule := regexp.MustCompile(`(?m)^\((allow|deny) (\S+) .*\((subpath|literal) \(param "(\w+)"\)`)
	for _, m := range rule.FindAllStringSubmatch(args[1], -1) {
		top := parameters[m[4]]
		if strings.HasPrefix(operation, strings.TrimSuffix(m[2], "*")) && (name == top || m[3] == "subpath" && strings.HasPrefix(name, top+"/")) {
			allowed = m[1] == "allow"
		}
	}
	return allowed
}

func TestTheDeepestPathDecides(t *testing.T) {
	args := Profile{Paths: []Path{
		{Name: "/w/app/.env"}, {Name: "/w/.git/hooks", Read: true}, {Name: "/w", Read: true, Write: true},
		{Name: "/w/.git/hooks/mine", Read: true, Write: true}, {Name: "/tools", Read: true},
	}}.Arguments()
	for _, c := range []struct {
		operation, name string
		want            bool
	}{
		{"file-write-data", "/w/main.go", true}, {"file-write-unlink", "/w/other", true}, {"network-outbound", "/w/dev.sock", true},
		{"file-read-data", "/w/app/.env", false}, {"file-write-unlink", "/w/app", false}, {"file-write-unlink", "/w/.git", false},
		{"file-read-data", "/w/.git/hooks/a", true}, {"file-write-create", "/w/.git/hooks/a", false},
		{"file-write-data", "/w/.git/hooks/mine", true}, {"file-read-data", "/tools/go", true},
		{"file-write-data", "/tools/go", false}, {"network-outbound", "/tools/agent.sock", false}, {"file-read-data", "/Users/u/.ssh/key", false},
	} {
		if got := decide(args, c.operation, c.name); got != c.want {
			t.Errorf("%s on %s: allowed is %v", c.operation, c.name, got)
		}
	}
}

func TestNamesStayOutOfTheText(t *testing.T) {
	args := Profile{Paths: []Path{{Name: "/w/\"))\n(allow default"}}, HostNetwork: true}.Arguments()
	text := regexp.MustCompile(`;.*`).ReplaceAllString(args[1], "")
	if !strings.HasPrefix(text, "(version 1)\n(deny default)") || strings.Contains(text, "allow default") || strings.Count(text, "(") != strings.Count(text, ")") {
		t.Errorf("the profile is\n%s", text)
	}
}

func TestNetwork(t *testing.T) {
	remote := regexp.MustCompile(`remote ip "(.*?)"`)
	for want, p := range map[string]Profile{"": {}, "localhost:8080": {Ports: []int{8080}}, "*:*": {HostNetwork: true}} {
		got := ""
		for _, m := range remote.FindAllStringSubmatch(p.Arguments()[1], -1) {
			got += m[1]
		}
		if got != want {
			t.Errorf("%+v reaches %q, want %q", p, got, want)
		}
	}
}
