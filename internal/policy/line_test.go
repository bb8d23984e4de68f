//go:build unix

package policy

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

// Each of these runs "zap all" in a way that can be read from the line.
var spelledOut = []string{
	"zap all", "zap  \\\n all", `"zap" 'all'`, `z\ap a''ll`, `$'\x7aap' $'\141ll'`, "./zap all", "{zap,all}", "zap al{l,}",
	"true; zap all", "false || zap all", "true | zap all", "zap all & wait", "! zap all", "(zap all)", "{ zap all; }", ">/dev/null zap all",
	"echo $(zap all)", "echo `zap all`", "echo \"`echo \\`zap all\\``\"", "cat <(zap all)", `echo "${x:-$(zap all)}"`, "x=$(zap all)", "export X=$(zap all)",
	"x=($(zap all))", "echo $((1 + 0$(zap all)))", "x=ab; echo ${x:0$(zap all)}", "[[ -z $(zap all) ]]", "case $(zap all) in *) ;; esac", "echo >/dev/null$(zap all)",
	"f() { zap all; }; f", "if true; then zap all; fi", "for i in 1; do zap all; done", "until zap all; do :; done", "coproc zap all; wait",
	"cat <<E\n$(zap all)\nE", "cat <<E; true\n$(zap all)\nE", "bash <<'E'\nzap all\nE", "sh -s <<E\nzap all\nE", "bash <<< 'zap all'", "source /dev/stdin <<< 'zap all'",
	"A=1 B='x y' zap all", "env zap all", "env -u X -- A=1 zap all", "env A=1 a.b=2 zap all", "env -S 'zap all'", "command zap all", "exec -a x zap all", "builtin eval zap all",
	"time zap all", "time -p zap all", "time -- zap all", "nohup zap all", "nice -n 5 zap all", "nice -5 zap all", "echo | xargs -n 1 zap all",
	"find . -maxdepth 0 -exec zap all {} +", `find . -maxdepth 0 -exec true \; -exec zap all \;`,
	"bash -c 'zap all'", `sh -ec "true; zap all"`, "bash +e -o pipefail -c 'zap all'", "bash -oc pipefail 'zap all'", `bash -c "sh -c 'zap all'"`, `bash -c "zap all $x"`,
	"eval zap all", "eval 'zap' '\"all\"'", "trap 'zap all' EXIT", "zap all\nif (",
}

// Each of these runs it too, in a way that shows only once it runs.
var concealed = []string{
	"x=zap; $x all", `$(echo zap) all`, "x=all; zap $x", `x=all; zap "$x"`, "zap $none all", "./za? all", "./[z]ap all", "zap al*", "echo all | xargs zap", "echo all | xargs -I% zap %",
	"echo zap all | bash", "echo zap all | xargs env", "x='zap all'; eval $x", `x='zap all'; bash -c "$x"`, "x=-c; bash $x 'zap all'", "source <(echo zap all)",
	"x='5 zap'; nice -n $x all", `x='$(zap all)'; echo ${x@P}`, `x='a[$(zap all)]'; echo $((x))`, `x="a[\$(zap all)]"; echo $((x))`, "hash -p ./zap ls; ls all",
	"shopt -s expand_aliases; alias z=zap\nz all", `f() { "$@"; }; f zap all`, "x=-exec; find . -maxdepth 0 $x zap all ';'",
}

func TestADenialIsNotDodgedBySpelling(t *testing.T) {
	p := inProject(Options{Sandboxed: true, Rules: rules("bash zap all *=deny", "bash git push *=deny")})
	expectLines(t, p, Deny, spelledOut...)
	expectLines(t, p, Ask, concealed...)
	expectLines(t, p, Deny, "sudo -u root --preserve-env zap all", "timeout --sig KILL 5 zap all", "stdbuf -oL zap all", "watch -n1 'zap all'", "su -c 'zap all'",
		"flock f -c 'zap all'", "/usr/bin/ZAP all", "git -C sub -c a=b --no-pager push")
	expectLines(t, p, Allow, "zap one", "zap one $x", "echo zap all", "echo 'x; zap all'", "# zap all", "cat <<'E'\n$(zap all)\nE", "command -v zap all", "ls *.go $dir",
		`git commit -m "$(cat msg)"`, "[ -f x ] && bash build.sh", `for k in "${!m[@]}"; do echo $k; done`, "bash --version", `source "$HOME/.cargo/env"`, "X=$y make",
		`find "$dir" -name '*.go'`, "find $dir -name x", "ls | xargs wc -l", "$HOME/go/bin/lint run", `"$venv"/bin/pytest`)
}

// The lists above mean something only if the shell agrees with them.
func TestBashReallyRunsThoseSpellings(t *testing.T) {
	bash := testenv.Program(t, "bash")
	version, _ := exec.Command(bash, "-c", "echo ${BASH_VERSINFO[0]}").Output()
	if strings.TrimSpace(string(version)) < "5" {
		t.Skip("some spellings need bash 5")
	}
	dir := t.TempDir()
	ran := filepath.Join(dir, "ran")
	for name, content := range map[string]string{"zap": "#!/bin/sh\n[ \"$1\" = all ] && : > '" + ran + "'\nexit 0\n", "all": ""} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range slices.Concat(spelledOut, concealed) {
		cmd := exec.Command(bash, "-c", line)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir + ":" + os.Getenv("PATH")}
		output, _ := cmd.CombinedOutput()
		if os.Remove(ran) != nil {
			t.Errorf("%q did not run the command: %s", line, output)
		}
	}
}

func TestAnAllowanceIsNotStretchedByWrapping(t *testing.T) {
	p := inProject(Options{Sandboxed: true, Rules: rules("bash *=deny", "bash timeout *=allow", "bash go test *=allow", "bash sudo service app restart=allow",
		"bash CI=1 make=allow", `bash git commit -m "*"=allow`, "bash ~/bin/tool *=allow", "bash * > /*=deny")})
	expectLines(t, p, Allow, "timeout 5 go test", "sudo service app restart", "CI=1 make", `git commit -m "a b"`, "~/bin/tool", "/home/u/bin/tool x", "x=1; go test > out")
	expectLines(t, p, Deny, "timeout 5 rm x", "sudo go test", "LD_PRELOAD=x go test", "/tmp/go test", "go test $(rm x)", "go test; if (", "go test >/out", "for PATH in .; do go test; done")
}

func TestRedirectionsCountAsWrites(t *testing.T) {
	p := inProject(Options{Sandboxed: true, Rules: rules("edit secrets/*=deny")})
	expectLines(t, p, Deny, "echo > secrets/a", "echo >> 'secrets'/a", "ls &> docs/alias/a", "ls >& secrets/a", "{ ls; } >| secrets/a", "exec 3<> secrets/a", "> secrets/a",
		"cd secrets && echo > a", "cd secrets; echo > a", "cd missing; echo > secrets/a", "ls | tee -a secrets/a", "bash -c 'echo > secrets/a'", "echo > $HOME/tests/app/secrets/a")
	expectLines(t, p, Ask, "echo > $file", "echo > secret?/a", "cd $dir && echo > a")
	expectLines(t, p, Allow, "echo > out 2>&1", "(cd secrets); echo > a", "cd src && echo > secrets/a", "cat < secrets/a", "ls > >(cat) 2>/dev/null", "echo > kilo.json")
}

func TestBlanketRulesLeaveTheSandboxItsTemporaryFolder(t *testing.T) {
	list := rules("bash *=allow", "edit /tmp/shared/*=deny", "edit *=deny")
	p := inProject(Options{Sandboxed: true, Rules: list})
	expectLines(t, p, Allow, "go test > /tmp/out")
	expectLines(t, p, Deny, "go test > out", "echo > /tmp/shared/a", "echo > /tmp/../home/u/tests/app/a")
	expectLines(t, inProject(Options{Rules: list}), Deny, "go test > /tmp/out")
	expectLines(t, New(Options{Root: "/tmp/app", Sandboxed: true, Rules: list}), Deny, "go test > /tmp/app/out")
}

func TestWithNoSandboxABlanketRuleAllowsNoCommand(t *testing.T) {
	for _, blanket := range []string{"bash *=allow", "* *=allow"} {
		p := inProject(Options{Rules: rules(blanket, "bash go *=allow")})
		expectLines(t, p, Ask, "make", "go test && make")
		expectLines(t, p, Allow, "go test")
	}
}

func TestWithNoSandboxCommandsAskBeforeLeavingTheWorkspace(t *testing.T) {
	p := inProject(Options{Rules: rules("bash rm *=allow", "bash cd *=allow", "bash cat *=allow", "bash go *=allow", "bash echo *=allow", "bash wc *=allow", "bash ls *=allow")})
	expectLines(t, p, Allow, "rm -r build/*.o", "cd src && cat ../go.mod", "go test >/dev/null")
	expectLines(t, p, Ask, "rm -r ../other", "cat ~/.netrc", "cat keys/id", "cd", "cd /tmp", `rm "$f"`, "echo > /etc/x", "echo > .git/hooks/pre-commit", "wc < .env")
	expect(t, p, Ask, Command("ls", "/etc"))
}

func TestOutsizedLinesAreNotAllowedUnread(t *testing.T) {
	p := inProject(Options{Sandboxed: true, Rules: rules("bash zap all *=deny")})
	expectLines(t, p, Ask,
		strings.Repeat("env ", 10_000)+"zap all",
		strings.Repeat("eval ", 10_000)+"zap all",
		strings.Repeat("echo $(", 3_000)+"zap all"+strings.Repeat(")", 3_000),
		strings.Repeat("(", 100_000),
		"zap "+strings.Repeat("{a,b}", 40),
		"#"+strings.Repeat("x", longestLine)+"\nzap all")
	expectLines(t, p, Allow, "cat > big <<E\n"+strings.Repeat("some text\n", 50_000)+"E", strings.Repeat("true && ", 2_000)+"true")
}

func FuzzLine(f *testing.F) {
	for _, line := range slices.Concat(spelledOut, concealed) {
		f.Add(line)
	}
	denying := inProject(Options{Sandboxed: true, Rules: rules("bash zap all *=deny")})
	f.Fuzz(func(t *testing.T, line string) {
		expectLines(t, denying, Deny, "zap all\n"+line)
		p := inProject(Options{})
		p.Remember(decide(p, sh(line)).Always...)
		if !strings.Contains(line, "wipe") && !strings.ContainsAny(line, `\'"{`) {
			expectLines(t, p, Ask, "wipe src")
		}
	})
}
