package skills

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"kilogo/internal/config"
	"kilogo/internal/config/jsonc"
	"kilogo/internal/download"
	"kilogo/internal/programs"
)

// marketplace is the catalog of Kilo's marketplace. Each of its items has an id, and the address of
// a tar.gz as its content.
const marketplace = "https://raw.githubusercontent.com/Kilo-Org/kilo-marketplace/main/skills/marketplace.yaml"

const maxArchiveBytes = 64 << 20

// fetcher unpacks what the user names as a source of skills.
type fetcher struct {
	cfg   *config.Config
	stage *stage
	names []string // of the skills that are wanted

	maxCloneBytes int
}

func hasEnding(name string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(name), ending) })
}

func (f *fetcher) fetch(ctx context.Context, source string) error {
	name := source
	address, err := url.Parse(source)
	web := err == nil && (address.Scheme == "https" || address.Scheme == "http")
	if web {
		name = address.Path
	}
	_, missing := os.Stat(source)
	switch {
	case config.IsFolder(source):
		dir, err := filepath.Abs(source)
		if err != nil {
			return err
		}
		return f.stage.addFolder(dir, filepath.Base(dir))
	case hasEnding(name, ".yaml", ".yml"):
		return f.fromCatalog(ctx, source)
	case missing == nil && strings.EqualFold(filepath.Base(source), fileName):
		return f.fetch(ctx, filepath.Dir(source))
	case missing == nil || hasEnding(name, ".zip", ".skill", ".tar", ".tgz", ".tar.gz"):
		return f.fromArchive(ctx, source)
	case strings.Contains(source, "://") || strings.Contains(source, "@") && strings.Contains(source, ":"):
		return f.fromGit(ctx, source)
	case plainName(source):
		f.names = append(f.names, source)
		return f.fromCatalog(ctx, marketplace)
	}
	return errors.New("there is no such folder or archive; for a repository, give its whole address")
}

func (f *fetcher) read(ctx context.Context, source string) ([]byte, error) {
	if strings.Contains(source, "://") {
		return download.New(f.cfg).Get(ctx, source, maxArchiveBytes)
	}
	if info, err := os.Stat(source); err == nil && (!info.Mode().IsRegular() || info.Size() > maxArchiveBytes) {
		return nil, fmt.Errorf("it is not a regular file of at most %d MiB", maxArchiveBytes>>20)
	}
	return os.ReadFile(source)
}

func (f *fetcher) fromArchive(ctx context.Context, source string) error {
	data, err := f.read(ctx, source)
	if err != nil {
		return err
	}
	return f.stage.addArchive(data)
}

func (f *fetcher) fromCatalog(ctx context.Context, source string) error {
	data, err := f.read(ctx, source)
	if err != nil {
		return err
	}
	catalog, err := jsonc.ParseYAML("the catalog", data)
	if err != nil {
		return err
	}
	contents := map[string]string{}
	var ids []string
	for _, item := range catalog.Get("items").List() {
		ids = append(ids, item.Get("id").Str())
		contents[item.Get("id").Str()] = item.Get("content").Str()
	}
	if len(f.names) == 0 {
		return fmt.Errorf("name the skills to add after it; it has %s", strings.Join(ids, ", "))
	}
	for _, name := range f.names {
		// A catalog may name an address, never a file on this machine.
		if !strings.Contains(contents[name], "://") {
			return fmt.Errorf("the catalog has no skill %q", name)
		}
		if err := f.fromArchive(ctx, contents[name]); err != nil {
			return err
		}
	}
	f.names = nil // an id need not be the skill's name
	return nil
}

// splitGit reads REPOSITORY#REF, and the address of a folder's page, REPOSITORY/tree/REF/FOLDER.
func splitGit(source string) (repository, ref, folder string) {
	repository, ref, _ = strings.Cut(source, "#")
	for _, marker := range []string{"/-/tree/", "/-/blob/", "/tree/", "/blob/"} {
		if before, after, found := strings.Cut(repository, marker); found && strings.Count(before, "/") >= 4 {
			ref, folder, _ = strings.Cut(strings.TrimSuffix(after, fileName), "/")
			return before, ref, strings.Trim(folder, "/")
		}
	}
	return repository, ref, ""
}

// limitFiles keeps cmd from writing a file of more than size bytes. git has no such setting for the
// pack that it downloads. Windows has no such limit.
func limitFiles(cmd *exec.Cmd, size int) *exec.Cmd {
	const block = 512
	if runtime.GOOS != "windows" {
		line := fmt.Sprintf(`ulimit -c 0; ulimit -f %d 2>/dev/null; exec "$@"`, size/block) // it fails only under a lower limit
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", line, "sh", cmd.Path}, cmd.Args[1:]...)
	}
	return cmd
}

// fromGit checks nothing out, so the repository's files meet no filter, hook or link.
func (f *fetcher) fromGit(ctx context.Context, source string) error {
	clone, err := os.MkdirTemp("", "kilogo-skill-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(clone)
	var complaints strings.Builder
	git := func(args ...string) (*exec.Cmd, error) {
		cmd, err := f.cfg.Outside().Command(ctx, programs.Git(), args...)
		if err == nil {
			cmd.Dir, cmd.Env, cmd.Stderr = clone, append(cmd.Env, "GIT_ALLOW_PROTOCOL=https:ssh:file"), &complaints
		}
		return cmd, err
	}
	failed := func(err error) error { return fmt.Errorf("git: %w: %s", err, strings.TrimSpace(complaints.String())) }
	repository, ref, folder := splitGit(source)
	args := []string{"clone", "--quiet", "--bare", "--depth=1", "--template="}
	if ref != "" {
		args = append(args, "--branch="+ref)
	}
	cloning, err := git(append(args, "--", repository, clone)...)
	if err != nil {
		return err
	}
	if err := limitFiles(cloning, f.maxCloneBytes).Run(); err != nil {
		return fmt.Errorf("%w\nA repository may have %d MiB; for a larger one, give an archive or folder of the skill", failed(err), f.maxCloneBytes>>20)
	}
	// With no name in its front matter, a skill is called as its folder is.
	under := strings.TrimSuffix(path.Base(path.Join(repository, folder)), ".git")
	archive, err := git("--git-dir=.", "archive", "--format=tar", "--prefix="+under+"/", "HEAD:"+folder)
	if err != nil {
		return err
	}
	output, err := archive.StdoutPipe()
	if err == nil {
		err = archive.Start()
	}
	if err != nil {
		return err
	}
	err = f.stage.addTar(output)
	output.Close() // ends git, if it had more to say
	if failure := archive.Wait(); err == nil && failure != nil {
		return failed(failure)
	}
	return err
}
