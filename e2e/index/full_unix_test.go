//go:build unix

package index

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

// A limit on the size of files stands in for a full disk.
func TestAFailedWriteLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var words strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&words, "w%x\n", i)
	}
	r.Write("a.txt", words.String())
	build := r.Command("index", "build")
	build.Path, build.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 1024; exec "$@"`, "sh", build.Path}, build.Args[1:]...)
	r.Finish(build).Fails("file too large", "XDG_CACHE_HOME moves it")
	if left, _ := filepath.Glob(filepath.Join(r.Home, ".cache/kilogo/index/*/*.unfinished")); left != nil {
		t.Errorf("it left %q", left)
	}
	r.Run("index", "search", "wabc").OK("a.txt")
}
