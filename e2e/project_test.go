package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func skillFile(name, description string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\nThe body of %s.\n", name, description, name)
}

// serveFiles returns the address of a server with the files, and a count of its requests.
func serveFiles(t *testing.T, files map[string]string) (*httptest.Server, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if content, ok := files[r.URL.Path]; ok {
			_, _ = io.WriteString(w, strings.ReplaceAll(content, "$SERVER", "http://"+r.Host))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server, &requests
}

func TestMentions(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("my notes.txt", "spaced name\n")
	r.Write("src/a.txt", "one\ntwo\nthree\n")
	r.Write("example.org", "not an address\n")
	r.Git("init", "-q")
	r.Git("add", ".")
	r.Git("commit", "-qm", "The first commit")
	r.Write("my notes.txt", "spaced name\nuncommitted line\n")
	r.Write("piped.txt", "only named in the pipe\n")
	r.Write(".env", "dummy-secret-value\n")
	r.Write(filepath.Join(r.Home, "private.txt"), "dummy-secret-value\n")
	r.Script(`expect 1: spaced name
		expect "2: two\n["
		expect "<mention of=\"/src/\">\na.txt"
		expect The first commit
		expect +uncommitted line
		expect handed to that subagent
		expect see @piped.txt
		reject of="example.org"
		reject only named in the pipe
		reject dummy-secret-value
		say ok`)
	commit := strings.TrimSpace(r.Git("rev-parse", "--short=10", "HEAD"))
	cmd := r.Command("run", `Compare @my\ notes.txt, (@src/a.txt#2) and @/src/. Is @`+commit+`? @git-changes @explore `+
		`@.env @~/private.txt @/typo.go @Override me@example.org \@example.org`)
	cmd.Stdin = strings.NewReader("see @piped.txt\n")
	result := r.Finish(cmd).OK("@.env is not attached", "@~/private.txt is not attached", "@/typo.go is not attached")
	if strings.Contains(result.Stderr, "Override") {
		t.Errorf("a word was taken for a mention:\n%s", result)
	}
}

func TestAMentionedURLNeedsItsHostGranted(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	server, requests := serveFiles(t, map[string]string{"/page": "the page's text"})
	address := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	r.Script("reject the page's text\nsay no\nexpect the page's text\nsay yes")
	r.Run("run", "Read @"+address+"/page.").OK("is not attached")
	if requests.Load() != 0 {
		t.Error("the server was reached without a grant")
	}
	r.Run("run", "--allow-host", strings.TrimPrefix(address, "http://"), "Read @"+address+"/page.").OK()
}

func TestInstructionsAndSkillsFromAddresses(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	server, requests := serveFiles(t, map[string]string{
		"/rules.md": "The team's rule.", "/s/index.json": `{"skills": [{"name": "remote", "files": ["SKILL.md", "data/x.txt"]}]}`,
		"/s/remote/SKILL.md": skillFile("remote", "From afar"), "/s/remote/data/x.txt": "x",
	})
	settings := fmt.Sprintf(`{"instructions": ["%s/rules.md?token=dummy-token"], "skills": {"urls": ["%[1]s/s"]}}`, server.URL)
	r.Write("kilo.json", settings)
	r.Script("reject-anywhere The team's rule.\nsay ok\n" + strings.Repeat(`expect-anywhere The team's rule.
		reject-anywhere dummy-token
		call skill {"name": "remote"}
		expect which has: data/x.txt
		say ok
		`, 2))
	r.Run("run", "hi").OK("instructions is ignored", "skills.urls is ignored")
	r.Write("kilo.json", "{}")
	r.Config(settings)
	r.Run("run", "hi").OK()
	r.Run("run", "hi").OK()
	if got := requests.Load(); got != 4 {
		t.Errorf("%d requests for 4 files", got)
	}
}

func TestManySkillsStayWithinTheirBudget(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	folder := filepath.Join(r.Home, ".config/kilo/skills")
	model := r.Script(`say ok
		reject-anywhere The body of
		call bash {"command": "cat ` + folder + `/topic-77/notes.txt"}
		reject beside the skill
		call skill {"query": "subject77"}
		expect <subject77>
		call skill {"name": "topic-77"}
		expect The body of topic-77.
		call bash {"command": "cat ` + folder + `/topic-77/notes.txt; cat ` + folder + `/../kilo.json*"}
		expect beside the skill
		reject baseURL
		say ok`)
	r.Run("run", "hi").OK()
	for i := range 100 {
		name := fmt.Sprint("topic-", i)
		r.Write(filepath.Join(folder, name, "SKILL.md"), skillFile(name, strings.Repeat("Use <this> for things. ", 20)+fmt.Sprintf("<subject%d>", i)))
	}
	r.Write(filepath.Join(folder, "topic-77/notes.txt"), "beside the skill")
	r.Run("run", "hi").OK()
	plain, skilled := len(model.Requests()[0].Body), len(model.Requests()[1].Body)
	if t.Logf("first request: %d bytes, and %d with 100 skills", plain, skilled); plain > 9000 || skilled-plain > 7000 {
		t.Error("that is over budget")
	}
}

func TestAChangeOfAgentWithRulesAndSkillsKeepsTheCache(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".kilocode/rules-debug/a.md", "Debug rule.")
	r.Write(".kilocode/skills-debug/trace/SKILL.md", skillFile("trace", "Traces"))
	model := r.Script("say one\nexpect Debug rule.\nexpect trace: Traces\nsay two")
	r.Run("run", "hi").OK()
	r.Run("run", "-c", "--agent", "debug", "hi").OK()
	if prefix := model.Prefix(); prefix.Breaks != 0 {
		t.Errorf("the second request does not extend the first: %+v", prefix)
	}
}

func TestABuiltInFormatterIsUndoneWithTheTurn(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "gofmt")
	r := rig.New(t)
	const before = "package a\nvar   x=1\nvar   y=1\n"
	r.Write("a.go", before)
	r.Config(`{"formatter": true}`)
	r.Script(`call read {"filePath": "a.go"}
		call edit {"filePath": "a.go", "oldString": "x=1", "newString": "x=2"}
		expect +var y = 1
		call edit {"filePath": "a.go", "oldString": "y = 1", "newString": "y = ("}
		expect the formatter gofmt failed
		call write {"filePath": "a.zig", "content": "x"}
		reject formatter
		say ok`)
	r.Run("run", "edit").OK()
	if got := r.Read("a.go"); got != "package a\n\nvar x = 2\nvar y = (\n" {
		t.Errorf("a.go is %q", got)
	}
	r.Run("undo").OK()
	if got := r.Read("a.go"); got != before {
		t.Errorf("after undo a.go is %q", got)
	}

	r.Config(`{"formatter": true, "permission": {"formatter": "deny"}}`)
	r.Script(`call write {"filePath": "b.go", "content": "package   b\n"}
		say ok`)
	if r.Run("run", "write").OK(); r.Read("b.go") != "package   b\n" {
		t.Error("a denied formatter ran")
	}
}

func TestSkillAddListRemove(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	installed := filepath.Join(r.Home, ".config/kilogo/skills")
	r.Write("skills/alpha/SKILL.md", skillFile("alpha", "The first"))
	r.Write("skills/beta/SKILL.md", skillFile("beta", "The second"))
	r.Write("skills/beta/scripts/run.sh", "true")
	if err := os.Symlink("../../.git/config", r.Path("skills/beta/link")); err != nil {
		t.Fatal(err)
	}
	r.Git("init", "-q", "-b", "main")
	r.Git("add", ".")
	r.Git("commit", "-qm", "Skills")
	repository := "file://" + r.Dir

	r.Run("skill", "add", repository).Fails("several skills", "alpha, beta")
	r.Run("skill", "add", repository+"/tree/main/skills/beta").OK("Added beta", "link is left out")
	r.Read(filepath.Join(installed, "beta/scripts/run.sh"))
	r.Run("skill", "add", repository, "--all").Fails("beta is installed already")
	r.Run("skill", "remove", "alpha").Fails("there is no skill")
	r.Run("skill", "add", repository+"#main", "beta", "--force").OK("Added beta")
	r.Run("skill", "add", "skills/alpha", "--project").OK("Added alpha in " + r.Path(".kilo/skills/alpha"))

	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed := tar.NewWriter(zipped)
	if err := packed.AddFS(os.DirFS(r.Path(".kilo/skills"))); err != nil || packed.Close() != nil || zipped.Close() != nil {
		t.Fatal("cannot pack", err)
	}
	server, _ := serveFiles(t, map[string]string{
		"/marketplace.yaml": "items:\n  - id: alpha\n    content: $SERVER/alpha.tar.gz\n  - id: local\n    content: skills/alpha\n", "/alpha.tar.gz": archive.String(),
	})
	r.Run("skill", "add", server.URL+"/marketplace.yaml", "local").Fails(`no skill "local"`)
	r.Run("skill", "add", server.URL+"/marketplace.yaml", "alpha").OK("Added alpha in " + installed)

	r.Run("skill", "list").OK("The first", "The second")
	r.Run("skill", "remove", "..").Fails("there is no skill")
	r.Run("skill", "remove", "alpha").OK()
	r.Run("skill", "remove", "alpha").Fails("use --project")
	r.Run("skill", "remove", "alpha", "--project").OK()
	if left, _ := os.ReadDir(installed); len(left) != 1 {
		t.Errorf("the folder of skills holds %v", left)
	}
}
