//go:build unix

package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// rules reads entries such as "bash git push *=deny".
func rules(entries ...string) []Rule {
	var list []Rule
	for _, entry := range entries {
		permission, rest, _ := strings.Cut(entry, " ")
		i := strings.LastIndex(rest, "=")
		list = append(list, Rule{Permission: permission, Pattern: rest[:i], Action: Action(rest[i+1:])})
	}
	return list
}

// inProject fills in a workspace with a few links.
func inProject(opts Options) *Policy {
	opts.Root, opts.Home, opts.ConfigDirs = "/home/u/tests/app", "/home/u", []string{"/home/u/.config/kilo"}
	opts.Resolve = func(path string) (string, error) {
		for link, target := range map[string]string{
			"/home/u/tests/app/notes.txt":  "/home/u/tests/app/.env",
			"/home/u/tests/app/docs/alias": "/home/u/tests/app/secrets",
			"/home/u/tests/app/keys":       "/home/u/.ssh",
			"/home/u/tests/app/secrets/ok": "/home/u/tests/app/README.md",
		} {
			if rest, ok := strings.CutPrefix(path, link); ok {
				return target + rest, nil
			}
		}
		return path, nil
	}
	return New(opts)
}

func sh(line string) Access { return Command(line, "") }

func decide(p *Policy, a Access) Decision { return p.Decide([]Access{a}) }

func expect(t *testing.T, p *Policy, want Action, accesses ...Access) {
	t.Helper()
	for _, a := range accesses {
		if d := decide(p, a); d.Action != want {
			t.Errorf("%s %.200q: got %s %v, want %s", a.Permission, a.Subject, d.Action, d.Parts, want)
		}
	}
}

func expectLines(t *testing.T, p *Policy, want Action, lines ...string) {
	t.Helper()
	for _, line := range lines {
		expect(t, p, want, sh(line))
	}
}

func TestDefaults(t *testing.T) {
	free := []Access{Read("main.go"), Read(".env.example"), Read("a.envoy.yaml"), Write("a/b.go"), Write(".kilo/plans/p.md"), Grep("x", "src"), {Permission: "tracker_list"}}
	guarded := []Access{Read(".env"), Read("api/.ENV.local"), Read("prod.env"), Read("notes.txt"), Write("kilo.json"), Write("sub/Kilo.jsonc"),
		Write(".kilo/agent/a.md"), Write(".kilo/plans/../kilo.json"), Write(".kilocodeignore"), Write("~/.config/kilo/agent/a.md"), Widen("example.org")}
	unconfined := []Access{sh("ls"), sh(""), sh("if ("), Read("/etc/hosts"), Read("keys/id"), Read("../app2/x"), Write("~/x"), Grep("x", "/etc"), Write(".git/hooks/pre-commit"), Write("AGENTS.md")}

	for _, list := range [][]Rule{nil, rules("* *=allow")} {
		boxed := inProject(Options{Sandboxed: true, Rules: list})
		expect(t, boxed, Allow, slices.Concat(free, unconfined)...)
		expect(t, boxed, Ask, guarded...)
	}
	bare := inProject(Options{})
	expect(t, bare, Allow, free...)
	expect(t, bare, Ask, slices.Concat(guarded, unconfined, []Access{Repeat("bash")})...)
	expect(t, inProject(Options{Managed: rules("* *=allow")}), Ask, append(guarded, Write(".git/config"))...)
	expect(t, inProject(Options{Rules: rules("read *.env=allow", "edit kilo.json=allow")}), Allow, Read(".env"), Write("kilo.json"))
}

func TestPathsMatchAsPeopleWriteThem(t *testing.T) {
	for _, pattern := range []string{"secrets/*", "./secrets/*", `secrets\*`, "secrets/**", "**/secrets/**", "*/secrets/*", "*/app/secrets/*", "/home/u/tests/app/secrets/*", "~/tests/app/secrets/*", "$HOME/tests/app/secrets/*"} {
		t.Run(pattern, func(t *testing.T) {
			p := inProject(Options{Sandboxed: true, Dir: "/home/u/tests/app/src", Rules: rules("read " + pattern + "=deny")})
			expect(t, p, Deny, Read("../secrets/a"), Read("../secrets"), Read("/home/u/tests/app//secrets/./b/c"), Read("../docs/alias/a"), Read("../secrets/ok"), sh("wc < ../secrets/a"))
			expect(t, p, Allow, Read("main.go"), Read("../secretsauce"), Write("../secrets/a"))
		})
	}
	accented := inProject(Options{Rules: rules("read caf\u00e9/*=deny", "read the\u0301/*=deny")})
	expect(t, accented, Deny, Read("cafe\u0301/a"), Read("th\u00e9/a"))
	expect(t, inProject(Options{Rules: rules("edit *test*=deny")}), Allow, Write("main.go"))
	p := inProject(Options{Sandboxed: true, Rules: rules("edit *=deny", "edit docs/*=allow")})
	expect(t, p, Allow, Write("docs/a.md"))
	expect(t, p, Deny, Write("docs/alias/a"), Write("docs/../main.go"), Write("/docs/a.md"))
}

func TestWorkspaceBehindALink(t *testing.T) {
	p := New(Options{Root: "/link", Rules: rules("edit /link/gen/*=deny"), Resolve: func(path string) (string, error) {
		return strings.Replace(path, "/link", "/real", 1), nil
	}})
	expect(t, p, Allow, Write("main.go"), Write("/real/main.go"))
	expect(t, p, Deny, Write("gen/a"), Write("/real/gen/a"))
}

func TestLayers(t *testing.T) {
	p := inProject(Options{
		Sandboxed: true,
		Rules:     rules("bash git *=deny", "bash git log *=allow", "bash curl *=allow", "bash make *=deny", "bash rm *=deny", "tracker_* *=ask"),
		Tighten:   rules("bash npm *=deny", "bash npm test=allow", "bash rm *=allow", "bash go *=ask", "bash make *=deny"),
		Managed:   rules("bash curl *=deny", "bash make lint=allow", "bash ssh *=ask"),
	})
	expectLines(t, p, Allow, "git log", "npm test", "make lint", "gitk")
	expectLines(t, p, Deny, "git", "git push", "npm publish", "rm x", "curl x", "/bin/curl x", "make all", "go test; rm x")
	expect(t, p, Ask, Access{Permission: "tracker_close"})
	for _, line := range []string{"go test", "ssh box"} {
		if d := decide(p, sh(line)); d.Action != Ask || d.Always != nil {
			t.Errorf("%s: got %+v, want a question that the user's own rules cannot lift", line, d)
		}
	}
	want := `bash "curl x": matches "bash": {"curl *": "deny"} in the managed permissions`
	if d := decide(p, sh("go test && curl x")); len(d.Parts) != 1 || d.Parts[0].String() != want || d.Always != nil {
		t.Errorf("got %+v, want only %s", d, want)
	}
	expectLines(t, inProject(Options{Sandboxed: true, Rules: rules("bash *=Deny")}), Deny, "ls")
}

func TestKilo5CommandLists(t *testing.T) {
	opts := Options{AllowedCommands: []string{"git", "git push --dry-run", "NPM t", "tie", ""}, DeniedCommands: []string{"git push", "tie", ""}}
	p := inProject(opts)
	expectLines(t, p, Allow, "git status | gitk", "npm test", "git push --dry-run")
	expectLines(t, p, Deny, "GIT PUSH", "git status && git push -f", "tie", "echo $(git push)")
	expectLines(t, p, Ask, "git status; ls", "git log ${x@P}", "git log ${!x}")
	opts.Rules = rules("bash *=allow")
	expectLines(t, inProject(opts), Deny, "git push")
}

func TestEachPartOfAChainIsJudgedAlone(t *testing.T) {
	p := inProject(Options{Rules: rules("bash cd *=allow", "bash git status *=allow", "bash head *=allow")})
	expectLines(t, p, Allow, "cd sub && git status | head -5", "cd sub && git status 2>&1 && cd .. && head x >/dev/null")
	d := decide(p, sh("cd sub && git status | head -5 | sort; sort"))
	if d.Action != Ask || len(d.Parts) != 1 || d.Parts[0].Subject != "sort" {
		t.Errorf("got %+v, want one question about sort", d)
	}
}

func TestAlwaysSavesNarrowRules(t *testing.T) {
	p := inProject(Options{})
	line := sh("git status && rm -r build")
	d := decide(p, line)
	if want := rules("bash git status *=allow", "bash rm -r build=allow"); !slices.Equal(d.Always, want) {
		t.Fatalf("would save %v, want %v", d.Always, want)
	}
	expect(t, p, Ask, line)
	p.Remember(d.Always...)
	expectLines(t, p, Allow, line.Subject, "git status -s", `rm -r "build"`)
	expectLines(t, p, Ask, "rm -r src", "rm -r build src", "git push", "./rm -r build", "PATH=. git status", "PATH=.; git status", "'rm -r' build")

	for _, c := range []struct {
		given  []Rule
		access Access
		want   []Rule
	}{
		{nil, sh("rm *.o"), nil},
		{nil, sh("rm -r $dir"), nil},
		{nil, sh("$cmd"), nil},
		{nil, sh("rm -r '~'"), rules("bash rm -r '~'=allow")},
		{nil, sh("npm run build -- -w"), rules("bash npm run build *=allow")},
		{rules("bash git commit --amend*=deny"), sh("git commit -m x"), rules("bash git commit -m x=allow")},
		{rules("bash git commit -a *=ask"), sh("git commit -a"), rules("bash git commit -a=allow")},
		{nil, Read(".env"), rules("read /home/u/tests/app/.env=allow")},
		{nil, Write("kilo.json"), nil},
		{nil, Read("/opt/sdk/a.h"), rules("external_directory /opt/sdk/*=allow")},
		{nil, Read("~/.netrc"), rules("external_directory /home/u/.netrc=allow")},
		{rules("external_directory /opt/sdk/keys/*=deny"), Read("/opt/sdk/a.h"), rules("external_directory /opt/sdk/a.h=allow")},
		{nil, Repeat("bash"), rules("doom_loop bash=allow")},
		{nil, Widen("/opt"), nil},
	} {
		p := inProject(Options{Rules: c.given})
		d := decide(p, c.access)
		if d.Action != Ask || !slices.Equal(d.Always, c.want) {
			t.Errorf("%q: %s, would save %v, want %v", c.access.Subject, d.Action, d.Always, c.want)
		}
		if p.Remember(d.Always...); c.want != nil {
			expect(t, p, Allow, c.access)
		}
	}
}

func TestWhatOnlyAPersonMayApprove(t *testing.T) {
	p := inProject(Options{Sandboxed: true, Rules: rules("* *=allow", "bash rm *=deny", "bash make *=ask")})
	for access, want := range map[Access]bool{Widen("/opt"): true, sh("$x -r src"): true, sh("make"): false, Read(".env"): false} {
		if d := decide(p, access); d.Action != Ask || d.NeedsPerson != want {
			t.Errorf("%q: got %+v", access.Subject, d)
		}
	}
	expect(t, inProject(Options{Managed: rules("sandbox_access *=deny")}), Deny, Widen("/opt"))
}

func TestOffers(t *testing.T) {
	for i, c := range []struct {
		opts Options
		want bool
	}{
		{Options{}, true},
		{Options{Rules: rules("bash *=deny")}, false},
		{Options{Rules: rules("* *=deny", "bash rm *=deny", "read *=allow")}, false},
		{Options{Rules: rules("* *=deny", "bash ls=allow")}, true},
		{Options{Rules: rules("bash rm *=deny")}, true},
		{Options{Rules: rules("bash *=allow"), Tighten: rules("b* *=deny")}, false},
		{Options{Rules: rules("bash *=allow"), Managed: rules("bash *=deny")}, false},
		{Options{Rules: rules("bash *=deny"), Managed: rules("bash ls=allow")}, true},
	} {
		if got := inProject(c.opts).Offers("bash"); got != c.want {
			t.Errorf("case %d: offered %v", i, got)
		}
	}
}

func TestReadable(t *testing.T) {
	p := inProject(Options{Rules: rules("read *=ask", "read secrets/*=deny"), Tighten: rules("read *.pem=ask")})
	for path, want := range map[string]bool{"main.go": true, "/opt/a.h": true, "a/.env": false, "secrets/a": false, "/home/u/tests/app/k.pem": false} {
		if p.Readable(path) != want {
			t.Errorf("Readable(%q) = %v", path, !want)
		}
	}
}

func TestNothingIsParsedWhenNoRuleCouldMatter(t *testing.T) {
	p := inProject(Options{Sandboxed: true, Rules: rules("bash rm *=deny", "bash *=allow", "webfetch *=deny")})
	needs := []Access{sh("go vet ./... && go test ./... | tail")}
	if allocations := testing.AllocsPerRun(10, func() { p.Decide(needs) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkDecide(b *testing.B) {
	needs := []Access{sh("cd sub && go test ./... 2>&1 | tail -20 > out.txt")}
	for _, list := range [][]Rule{nil, rules("bash git push *=deny", "bash rm -rf *=ask", "read secrets/*=deny")} {
		p := inProject(Options{Sandboxed: true, Rules: list})
		b.Run(fmt.Sprintf("line/%d rules", len(list)), func(b *testing.B) {
			for b.Loop() {
				p.Decide(needs)
			}
		})
		b.Run(fmt.Sprintf("readable/%d rules", len(list)), func(b *testing.B) {
			for b.Loop() {
				p.Readable("/home/u/tests/app/internal/policy/policy.go")
			}
		})
	}
}
