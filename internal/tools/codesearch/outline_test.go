package codesearch

import (
	"strings"
	"testing"

	"kilogo/internal/clip"
	"kilogo/internal/index/outline"
	"kilogo/internal/workspace/workspacetest"
)

func TestOutline(t *testing.T) {
	long := "package p\nfunc first() {}\n" + strings.Repeat("\n", outline.MaxSize/2) + "func last() {}\n"
	b := workspacetest.New(t, "", map[string]string{
		"dense.go": "package p\nfunc a() {}; func b() {}\nfunc c() {\n}\n",
		"utf16.go": "\xff\xfe" + strings.Join(strings.Split(long, ""), "\x00") + "\x00",
	})
	tool := Outline(b.Dir, clip.Limits{})
	b.Expect(tool, workspacetest.Args{"filePath": "dense.go"}, "2-2 func a() {}; func b() {}\n3-4 func c()\n")
	b.Refuses(tool, workspacetest.Args{"filePath": "utf16.go"}, "larger than 1 MiB")
}
