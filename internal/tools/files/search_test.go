package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"kilogo/internal/clip"
	"kilogo/internal/workspace/workspacetest"
)

const noMatches = "[No matches. What git ignores is searched only if path names it]\n"

func project(t *testing.T) *workspacetest.Bench {
	b := workspacetest.New(t, "", map[string]string{
		".gitignore": "*.log\ndeps/\n", ".git/info/exclude": "mine\n", ".git/HEAD": "hit", "mine": "hit", "a.log": "hit",
		"deps/.gitignore": "", "deps/lib/x.log": "hit", "src/.gitignore": "!kept.log\n", "src/kept.log": "hit", "src/sub/b.log": "hit",
		"z.go": "hit", "src/a.go": "one\r\nHit(\r\nthree\r\nfour\r\nhit\r\nhit\r\n", "src/sub/c.ts": "\xff\xfeh\x00i\x00t\x00",
		"data": "hit\x00", "key.private": "hit", "unseen": "hit",
	})
	outside := workspacetest.New(t, "", map[string]string{"f.go": "hit"})
	b.Check(os.Symlink(outside.Root, b.Abs("dirlink")))
	b.Check(os.Symlink(outside.Abs("f.go"), b.Abs("link.go")))
	return b
}

func TestGrep(t *testing.T) {
	b := project(t)
	grep := Grep(b.Dir, clip.Limits{})
	b.Expect(grep, args{"pattern": "^hit$"}, "z.go\n1: hit\nsrc/a.go\n5: hit\n6: hit\nsrc/kept.log\n1: hit\nsrc/sub/c.ts\n1: hit\n")
	b.Expect(grep, args{"pattern": "hit", "path": "src/sub"}, "src/sub/c.ts\n1: hit\n")
	b.Expect(grep, args{"pattern": "hit", "path": "deps"}, "deps/lib/x.log\n1: hit\n")
	b.Expect(grep, args{"pattern": "hit", "path": "a.log"}, "a.log\n1: hit\n")
	b.Expect(grep, args{"pattern": "hit", "include": "*.{ts,tsx}"}, "src/sub/c.ts\n1: hit\n")
	for _, include := range []string{"!src/**", "!src", "!src/", "!./src", "!s*"} {
		b.Expect(grep, args{"pattern": "hit", "include": include}, "z.go\n1: hit\n")
	}
	b.Expect(grep, args{"pattern": "hit", "path": "src/sub", "include": "!c.ts/"}, "src/sub/c.ts\n1: hit\n")
	b.Expect(grep, args{"pattern": "miss", "include": "*.go"}, noMatches)
	for _, include := range []string{"*.go,*.ts", "src/*.go", b.Abs("src/*.go")} {
		b.Expect(grep, args{"pattern": "hit", "path": "src", "include": include},
			noMatches+"[No file fits include. It is one glob, such as *.{ts,tsx}, for the paths below the searched folder]\n")
	}
	b.Expect(grep, args{"pattern": "hit(", "literal": true, "ignoreCase": true}, "src/a.go\n2: Hit(\n")
	b.Expect(grep, args{"pattern": "(?i)hit", "path": "src/a.go", "context": 1}, "src/a.go\n1- one\n2: Hit(\n3- three\n4- four\n5: hit\n6: hit\n")
	b.Expect(grep, args{"pattern": "hit", "limit": 1}, "z.go\n1: hit\n[Stopped after 1 matches; narrow the search, or raise limit]\n")
	b.Expect(grep, args{"pattern": "hit", "path": "src/a.go", "limit": 2}, "src/a.go\n5: hit\n6: hit\n")
	b.Expect(grep, args{"pattern": "miss"}, noMatches)
	b.Refuses(grep, args{"pattern": "hit", "path": "key.private"}, "the user's rules")
	b.Refuses(grep, args{"pattern": "hit", "path": "data"}, "binary")
	b.Refuses(grep, args{"pattern": "hit("}, "or set literal")
	b.Refuses(grep, args{"pattern": `a\nb`}, "line by line")
	b.Refuses(grep, args{"pattern": "hit", "include": "*.{go"}, "malformed")
	b.Refuses(grep, args{"pattern": "hit", "path": "scr"}, "does not exist")
}

func TestGlob(t *testing.T) {
	b := project(t)
	glob := Glob(b.Dir, clip.Limits{})
	b.Expect(glob, args{"pattern": "*.{go,log}"}, "z.go\nsrc/a.go\nsrc/kept.log\n")
	b.Expect(glob, args{"pattern": "**/*.ts"}, "src/sub/c.ts\n")
	b.Expect(glob, args{"pattern": "./*.go"}, "z.go\n")
	b.Expect(glob, args{"pattern": "src/*.ts"}, noMatches)
	b.Expect(glob, args{"pattern": "sub/", "path": "src"}, "src/sub/c.ts\n")
	b.Expect(glob, args{"pattern": b.Root + "/deps/**/*.log"}, "deps/lib/x.log\n")
	b.Expect(Glob(b.Dir, clip.Limits{Lines: 1}), args{"pattern": "*.go"}, "z.go\n[More files match; narrow the pattern or path]\n")
	b.Refuses(glob, args{"pattern": "*", "path": "z.go"}, "is a file")
	b.Refuses(glob, args{"pattern": strings.Repeat("{,}", 40)}, "simpler")
}

func TestGrepOrderIsFixedAndCancellable(t *testing.T) {
	b := workspacetest.New(t, "", nil)
	var want string
	for i := range 600 {
		name := fmt.Sprintf("%02d/%03d", i/40, i)
		if b.Put(name, "hit"); i < 400 {
			want += name + "\n1: hit\n"
		}
	}
	grep := Grep(b.Dir, clip.Limits{})
	b.Expect(grep, args{"pattern": "h.t", "limit": 400}, want+"[Stopped after 400 matches; narrow the search, or raise limit]\n")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := workspacetest.Try(ctx, grep, args{"pattern": "hit"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
