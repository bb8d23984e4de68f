package gitrepo

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/subtree"
	"kilogo/internal/testenv"
)

func run(t *testing.T, dir, script string) string {
	t.Helper()
	testenv.Program(t, "git")
	cmd := exec.Command(testenv.Program(t, "sh"), "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "EMAIL=t@example.org", "GIT_AUTHOR_NAME=T", "GIT_COMMITTER_NAME=T"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

var configTexts = []string{
	"\ufeff[User]\r\n\tName = A  B ; comment\r\n",
	"[core] pager = \"a # b\" c\\\n d\n[remote \"Or\\\"ig]in\"]url=x\\ty\n",
	"[a.B]\nflag\nempty =\n# [core]\n;x\n[c][d]e=\"\" f \"\"",
	"[a]\nb = x \\\\\n[core]\nc = \\\"\n",
	"[a]\rb=x\r[core]pager=y\n",
}

func TestConfigIsReadAsGitReadsIt(t *testing.T) {
	dir := t.TempDir()
	for _, text := range configTexts {
		config, err := ParseConfig([]byte(text))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		var listings []string
		for _, version := range [][]byte{[]byte(text), config.Format()} {
			if err := os.WriteFile(filepath.Join(dir, "f"), version, 0o600); err != nil {
				t.Fatal(err)
			}
			// Releases differ in the blank to which they turn a carriage return.
			listing := strings.NewReplacer("flag\n", "flag=true\n", "\r", " ").Replace(run(t, dir, "git config -f f --list"))
			listings = append(listings, listing)
		}
		if listings[0] != listings[1] {
			t.Errorf("git reads %q as\n%s\nand we as\n%s", text, listings[0], listings[1])
		}
	}
	for _, text := range []string{"a=b", "[a", "[a \"b]", "[a]b=\"c", "[a]b=\\q", "[a]b c", "[a]b=\x00"} {
		if _, err := ParseConfig([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzConfig(f *testing.F) {
	for _, text := range configTexts {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		config, _ := ParseConfig(text)
		if again, err := ParseConfig(config.Format()); err != nil || !slices.Equal(config, again) {
			t.Fatalf("%q became %q: %v", config, again, err)
		}
	})
}

func TestIndexInEveryFormat(t *testing.T) {
	for name, steps := range map[string][2]string{
		"version 2":              {"", ""},
		"version 3":              {"", "git update-index --skip-worktree a/b"},
		"version 4":              {"", "git update-index --index-version 4"},
		"split":                  {"", "git update-index --split-index; touch later; git add later"},
		"SHA-256":                {"--object-format=sha256", ""},
		"split, version 4":       {"", "git update-index --index-version 4 --split-index; chmod +x z; touch later; git add z later"},
		"for threads":            {"", "git -c index.threads=3 update-index --force-write-index"},
		"for threads, version 4": {"", "git -c index.threads=3 update-index --index-version 4"},
		"for threads, SHA-256":   {"--object-format=sha256", "git -c index.threads=3 update-index --force-write-index"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := subtree.Real(t.TempDir())
			listed := run(t, dir, "git init -q "+steps[0]+`; mkdir a; echo text > a/b; touch a.c "a/$(printf %0200d 0)" z; git add .; git commit -qm m
				git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module`+"\n"+steps[1]+"\ngit ls-files")
			repo := Open(dir)
			index := repo.Index()
			var paths []string
			for _, entry := range index {
				paths = append(paths, entry.Path)
			}
			entry, _ := index.Find("a/b")
			if !slices.Equal(paths, strings.Fields(listed)) || !index.HasBelow("a") || index.HasBelow("z") || !entry.Holds([]byte("text\n")) || entry.Holds(nil) {
				t.Errorf("got %q, want %q", paths, listed)
			}
			if modules, unlisted := repo.Submodules(func(string) {}); len(modules) != 1 || unlisted != nil || !strings.Contains(string(Tips(repo.GitDir)), modules[0].ID()) {
				t.Errorf("the submodules are %v, and more may be in %v", modules, unlisted)
			}
		})
	}
}

func TestASplitIndexGivesItsChangesToTheSharedEntries(t *testing.T) {
	dir := subtree.Real(t.TempDir())
	// Runs of unchanged entries and of changed ones, and single changes.
	listed := run(t, dir, `git init -q; git config splitIndex.maxPercentChange 100; touch $(seq 1000 1599); git add .; git commit -qm m
		git update-index --split-index; for f in 1001 $(seq 1200 1400) 1598; do echo $f > $f; done; git add .
		git update-index --cacheinfo 160000,$(git rev-parse HEAD),1500; git ls-files --stage | cut -c 8-47,50-`)
	repo, got := Open(dir), ""
	for _, entry := range repo.Index() {
		got += entry.ID() + "\t" + entry.Path + "\n"
	}
	if strings.TrimSpace(got) != strings.TrimSpace(listed) {
		t.Errorf("got\n%s\nwant\n%s", got, listed)
	}
	if modules, unlisted := repo.Submodules(func(string) {}); len(modules) != 1 || modules[0].Path != "1500" || unlisted != nil {
		t.Errorf("the submodules are %v, and more may be in %v", modules, unlisted)
	}
}

func TestOnlyAWorkTreeThatIsPointedBackAtIsVouchedFor(t *testing.T) {
	dir := subtree.Real(t.TempDir())
	run(t, dir, `for r in main lib; do git init -q $r; git -C $r commit -qm m --allow-empty; done
		git -C main worktree add -q ../linked; git -C main -c protocol.file.allow=always submodule -q add ../lib lib
		mkdir thief copycat; echo "gitdir: ../main/.git" > thief/.git; cp linked/.git copycat
		git init -q common; echo ../../main/.git > common/.git/commondir`)
	for name, want := range map[string]bool{"main": true, "linked": true, "main/lib": true, "thief": false, "copycat": false, "common": false} {
		if got := Open(filepath.Join(dir, name)).Vouched(); got != want {
			t.Errorf("%s: vouched is %t", name, got)
		}
	}
}

func TestPortableSettingsHaveTheIdentityAndNoCredential(t *testing.T) {
	home := subtree.Real(t.TempDir())
	run(t, home, `git init -q work/p; git init -q play
		git config --global user.email me@example.org; git config --global github.token dummy-1
		git config --global http.extraHeader 'Authorization: dummy-2'; git config --global url.https://u:dummy-3@example.org/.insteadOf x:
		git config --global 'includeIf.gitdir:~/work/.path' work.cfg; git config -f work.cfg user.email work@example.org
		mkdir -p .config/git; echo '*.swp' > .config/git/ignore`)
	getenv := func(name string) string { return map[string]string{"GIT_CONFIG_NOSYSTEM": "1"}[name] }
	for top, want := range map[string]string{"work/p": "work@example.org", "play": "me@example.org"} {
		user := LoadUser(home, getenv, Open(filepath.Join(home, top)))
		if config := user.Portable(); config.Get("user.email") != want || strings.Contains(string(config.Format()), "dummy") || string(user.Ignores()) != "*.swp\n" {
			t.Errorf("%s gets\n%s", top, config.Format())
		}
	}
}

func TestRelativeSubmoduleAddresses(t *testing.T) {
	for base, want := range map[string]string{
		"https://example.org/team/app.git": "https://example.org/team/lib.git",
		"git@example.org:team/app.git":     "git@example.org:team/lib.git",
		"/srv/app":                         "/srv/lib.git",
		"file:///srv/app":                  "file:///srv/lib.git",
	} {
		if got := resolveURL(base, "../lib.git"); got != want {
			t.Errorf("from %s: %s", base, got)
		}
	}
}

func TestTipsOfAReftable(t *testing.T) {
	dir := t.TempDir()
	script := exec.Command("sh", "-ec", `"$0" init -q --ref-format=reftable
		"$0" -c user.name=Test -c user.email=test@example.org -c maintenance.auto=false commit -qm one --allow-empty; "$0" rev-parse HEAD`, testenv.ReftableGit(t))
	script.Dir, script.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + dir}
	want, err := script.Output()
	if got := Tips(filepath.Join(dir, ".git")); err != nil || string(got) != string(want) {
		t.Errorf("got %q, want %q (%v)", got, want, err)
	}
}
