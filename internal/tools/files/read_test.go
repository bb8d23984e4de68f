package files

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"runtime"
	"strings"
	"testing"

	"kilogo/internal/clip"
	"kilogo/internal/picture"
	"kilogo/internal/workspace/workspacetest"
)

type args = workspacetest.Args

func TestReadText(t *testing.T) {
	b := workspacetest.New(t, "", map[string]string{
		"plain": "a\n\tb\nc\nd", "windows": "\ufeffa\r\nb\r\n", "utf16": "\xff\xfea\x00\r\x00\n\x00\xe9\x00", "latin": "caf\xe9\n",
		"empty": "", "wide": strings.Repeat("x", 1<<20) + "\nend\n", "src/main.go": "", "src/sub/x": "", "data.bin": "a\x00b",
	})
	read := Read(b.Dir, clip.Limits{Lines: 3}, &Media{})
	b.Expect(read, args{"filePath": "plain"}, "1: a\n2: \tb\n3: c\n[It has 4 lines. Continue with offset=4]\n")
	b.Expect(read, args{"filePath": b.Abs("plain"), "offset": 4}, "4: d\n")
	b.Expect(read, args{"filePath": "plain", "offset": 2, "limit": 1}, "2: \tb\n[It has 4 lines. Continue with offset=3]\n")
	b.Expect(Read(b.Dir, clip.Limits{Bytes: 2}, &Media{}), args{"filePath": "plain"}, "1: a\n[It has 4 lines. Continue with offset=2]\n")
	b.Expect(read, args{"filePath": "windows"}, "1: a\n2: b\n")
	b.Expect(read, args{"filePath": "utf16"}, "1: a\n2: é\n")
	b.Expect(read, args{"filePath": "latin"}, "1: caf\uFFFD\n")
	b.Expect(read, args{"filePath": "empty"}, "[empty]\n")
	b.Expect(read, args{"filePath": "wide"}, "1: "+strings.Repeat("x", 2000)+"[1046576 bytes cut]\n2: end\n")
	b.Expect(read, args{"filePath": "src"}, "main.go\nsub/\n")
	b.Expect(read, args{"filePath": "src", "offset": 2}, "sub/\n")
	b.Refuses(read, args{"filePath": "plain", "offset": 5}, "it has 4 lines")
	b.Refuses(read, args{"filePath": "plain", "offset": -1}, "negative")
	b.Refuses(read, args{"filePath": " "}, "filePath is empty")
	b.Refuses(read, args{"filePath": "data.bin"}, "binary file of 3 bytes")
	b.Refuses(read, args{"filePath": "src/mian.go"}, "did you mean src/main.go?")
	b.Refuses(read, args{"filePath": "Srcs/main.go"}, "did you mean src?")
	b.Refuses(read, args{"filePath": "nothing/like/it"}, "does not exist; look for it with glob")
}

func TestReadHugeFileInLittleMemory(t *testing.T) {
	b := workspacetest.New(t, "", map[string]string{"log": strings.Repeat("line\n", 4000)})
	b.Check(os.Truncate(b.Abs("log"), 100<<20))
	read := Read(b.Dir, clip.Limits{}, &Media{})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.Expect(read, args{"filePath": "log", "limit": 1}, "1: line\n[The file has 104857600 bytes. Continue with offset=2]\n")
	last := b.Call(read, args{"filePath": "log", "offset": 4001}).Text
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 2<<20 || !strings.HasSuffix(last, "[104835600 bytes cut]\n") {
		t.Errorf("allocated %d bytes for %q", used, strings.ReplaceAll(last, "\x00", ""))
	}
	b.Refuses(Edit(b.Dir), args{"filePath": "log", "oldString": "a", "newString": "b"}, "over 32 MiB")
}

func TestReadImage(t *testing.T) {
	encode := func(width int) string {
		var data bytes.Buffer
		_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 2)))
		return data.String()
	}
	b := workspacetest.New(t, "", map[string]string{"misnamed.jpg": encode(3), "wide.png": encode(8001), "cut.png": encode(3)[:50]})
	read := Read(b.Dir, clip.Limits{}, &Media{})
	images := b.Call(read, args{"filePath": "misnamed.jpg"}).Images
	if len(images) != 1 || images[0].MIME != "image/png" || string(images[0].Data) != encode(3) {
		t.Errorf("got %v", images)
	}
	if text := b.Call(read, args{"filePath": "wide.png"}).Text; !strings.HasSuffix(text, "scaled from 8001x2 to 2000x1") {
		t.Errorf("got %q", text)
	}
	b.Refuses(Read(b.Dir, clip.Limits{}, &Media{Limits: picture.Limits{Refuse: true}}), args{"filePath": "wide.png"}, "8001x2")
	b.Refuses(read, args{"filePath": "cut.png"}, "damaged")
}

func TestIgnoreListHidesFromEveryTool(t *testing.T) {
	b := workspacetest.New(t, "", map[string]string{"keys/a.txt": "needle", "id.pem": "needle", "open.txt": "needle"})
	read, grep := Read(b.Dir, clip.Limits{}, &Media{}), Grep(b.Dir, clip.Limits{})
	b.Expect(read, args{"filePath": "id.pem"}, "1: needle\n")
	b.Put(".kilocodeignore", "\ufeff# private\r\nkeys/\r\n*.PEM\r\n")
	b.Check(os.Symlink("keys", b.Abs("door")))
	b.Check(os.Symlink("open.txt", b.Abs("link.pem")))
	for _, path := range []string{"keys", "keys/a.txt", "keys/new", "id.pem", "door", "door/a.txt", "link.pem", "x/../id.pem", ".kilocodeignore"} {
		b.Refuses(read, args{"filePath": path}, "keeps it from you")
		b.Refuses(grep, args{"pattern": "needle", "path": path}, "keeps it from you")
	}
	for _, path := range []string{"keys/new", "door/new", "id.pem", ".kilocodeignore"} {
		b.Refuses(Write(b.Dir), args{"filePath": path, "content": ""}, "keeps it from you")
		b.Refuses(ApplyPatch(b.Dir), patch("*** Delete File: "+path), "keeps it from you")
		b.Refuses(ApplyPatch(b.Dir), patch("*** Update File: "+path, "*** Move to: shown"), "keeps it from you")
	}
	b.Expect(read, args{"filePath": "."}, "door\nopen.txt\n")
	b.Expect(grep, args{"pattern": "needle"}, "open.txt\n1: needle\n")
	b.Expect(grep, args{"pattern": "needle", "path": ".."}, "open.txt\n1: needle\n")
	b.Expect(Glob(b.Dir, clip.Limits{}), args{"pattern": "*"}, "open.txt\n")
	b.Refuses(read, args{"filePath": "id.pen"}, "look for it with glob")

	b.Check(os.Remove(b.Abs(".kilocodeignore")))
	b.Put(".kilocodeignore/x", "")
	b.Refuses(read, args{"filePath": "id.pem"}, "until the user makes .kilocodeignore readable")
}
