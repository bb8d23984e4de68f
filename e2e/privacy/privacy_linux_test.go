//go:build e2e

// Package privacy_test holds docs/privacy.md against the system calls of a real run.
package privacy_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kilogo/e2e/loopback"
	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

// TestMain makes it safe to run without the variables with which the rig switches things off.
func TestMain(m *testing.M) {
	loopback.Only()
	os.Exit(rig.Main(m))
}

const task = `
	call read {"filePath": "notes.txt"}
	call edit {"filePath": "notes.txt", "oldString": "draft", "newString": "final"}
	call grep {"pattern": "final"}
	expect notes.txt
	call bash {"command": "seq 100000; echo made > made.txt"}
	say Done.`

func TestADefaultRunContactsOnlyItsModelAndWritesOnlyTheListedPaths(t *testing.T) {
	r := newProject(t)
	model := r.Script(task)
	calls := trace(t, r)
	if got, want := addresses(calls), []string{hostOf(model.URL)}; !slices.Equal(got, want) {
		t.Errorf("it contacted %q, want only %q", got, want)
	}
	changed := changedPaths(calls)
	for _, path := range []string{r.Path("made.txt"), filepath.Join(r.Home, ".local/share/kilogo/kilogo.db")} {
		if !slices.Contains(changed, path) {
			t.Errorf("the trace lacks %s, so it cannot be relied on", path)
		}
	}
	inGit := func(path string) bool { return strings.HasPrefix(path, r.Path(".git")) }
	if status := r.Git("status", "--short", "--ignored"); status != " M notes.txt\n?? made.txt\n" || slices.ContainsFunc(changed, inGit) {
		t.Errorf("it changed .git, or more of the project than the task did:\n%s", status)
	}
	if others := unlisted(t, r, changed); len(others) > 0 {
		t.Errorf("docs/privacy.md does not list:\n%s", strings.Join(others, "\n"))
	}
}

// Telemetry is a contact and a path that a default run does not have.
func TestTheTraceShowsWhatIsNotDefault(t *testing.T) {
	r := newProject(t)
	model := r.Script("say first\nhold sent\nsay Done.")
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { model.Release("sent") }))
	defer collector.Close()
	r.Config(`{"telemetry": {"enabled": true, "api_key": "phc_dummy", "host": "` + collector.URL + `"}}`)
	r.Run("run", "first").OK()
	calls := trace(t, r)
	if got := addresses(calls); !slices.Contains(got, hostOf(collector.URL)) {
		t.Errorf("%s is not among %q", collector.URL, got)
	}
	if others := unlisted(t, r, changedPaths(calls)); !strings.Contains(strings.Join(others, "\n"), "/telemetry/") {
		t.Errorf("the queue is not among %q", others)
	}
}

func newProject(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.Write("notes.txt", "draft\n")
	r.Git("init")
	r.Git("add", ".")
	r.Git("commit", "-m", "Start")
	r.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.Home, "TMPDIR=" + filepath.Join(r.Base, "tmp"), "XDG_RUNTIME_DIR=" + r.Base}
	return r
}

// trace runs a task, and returns the calls on files and sockets of kilogo and all that it starts.
func trace(t *testing.T, r *rig.Rig) (calls []string) {
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "strace"), "-ff", "-y", "-qq", "-s", "0", "-o", filepath.Join(dir, "thread"),
		"-e", "trace=%file,%network", rig.Binary(), "run", "finish the notes")
	cmd.Dir, cmd.Env = r.Dir, r.Env
	r.Finish(cmd).OK("Done.")
	threads, _ := filepath.Glob(filepath.Join(dir, "thread.*"))
	for _, thread := range threads {
		calls = slices.AppendSeq(calls, strings.Lines(r.Read(thread)))
	}
	return calls
}

func hostOf(address string) string {
	parsed, _ := url.Parse(address)
	return parsed.Host
}

// addresses returns where a connection or datagram was aimed, whether or not it got there. So a
// look-up in DNS counts.
func addresses(calls []string) (all []string) {
	aimed := regexp.MustCompile(`^(?:connect|sendto|sendmsg|sendmmsg)\(.*?\{sa_family=(AF_\w+), ([^}]*)`)
	ip := regexp.MustCompile(`port=htons\((\d+)\).*"([^"]+)"`)
	for _, call := range calls {
		match := aimed.FindStringSubmatch(call)
		// The shell's C library tries the name service's cache, which does not exist in the sandbox.
		if match == nil || match[1] == "AF_NETLINK" || strings.Contains(call, "/nscd/socket") && strings.Contains(call, "ENOENT") {
			continue
		}
		address := match[2]
		if parts := ip.FindStringSubmatch(address); parts != nil {
			address = parts[2] + ":" + parts[1]
		}
		all = append(all, address)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// changedPaths returns what was made, opened for writing, renamed, removed or given other attributes.
func changedPaths(calls []string) (all []string) {
	changes := regexp.MustCompile(`^(?:open\w*\(.*O_(?:WRONLY|RDWR|CREAT|TMPFILE)|(?:creat|mkdir|mknod|rename|unlink|rmdir|link|symlink|f?chmod|[fl]?chown|truncate|utime|l?setxattr)\w*\()`)
	operand := regexp.MustCompile(`(?:<([^>]*)>(?:\(deleted\))?, )?"([^"]*)"`)
	// The kernel names a folder in the sandbox by the place where the sandbox's root was put together.
	sandboxRoot := regexp.MustCompile(`^/proc/fs/\d+/`)
	for _, call := range calls {
		if !changes.MatchString(call) || strings.Contains(call, " = -1 ") {
			continue
		}
		operands := operand.FindAllStringSubmatch(call, -1)
		if strings.HasPrefix(call, "symlink") || strings.HasPrefix(call, "link") {
			operands = operands[1:]
		}
		for _, parts := range operands {
			if filepath.IsAbs(parts[2]) {
				parts[1] = ""
			}
			all = append(all, filepath.Join(sandboxRoot.ReplaceAllString(parts[1], "/"), parts[2]))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// unlisted returns the paths that the page's table for any run does not cover.
func unlisted(t *testing.T, r *rig.Rig, paths []string) []string {
	page, err := os.ReadFile("../../docs/privacy.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "### In any run\n")
	table, _, _ = strings.Cut(table, "\n#")
	places := strings.NewReplacer("DATA", r.Home+"/.local/share/kilogo", "CACHE", r.Home+"/.cache/kilogo", "PROJECT", r.Dir)
	listed := []string{"/proc/", "/dev/"} // these hold no files
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)`").FindAllStringSubmatch(table, -1) {
		listed = append(listed, places.Replace(strings.TrimSuffix(row[1], "*")))
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		// The folders above a listed path have to be made too.
		return slices.ContainsFunc(listed, func(place string) bool { return strings.HasPrefix(path, place) || strings.HasPrefix(place, path+"/") })
	})
}
