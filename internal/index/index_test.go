package index

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"kilogo/internal/index/words"
	"kilogo/internal/testenv"
	"kilogo/internal/workspace/workspacetest"
)

// project is a workspace that counts its reads, with an index.
type project struct {
	*workspacetest.Bench
	*Index
	cache string

	mu     sync.Mutex
	reads  []string
	onRead func(count int)
}

func newProject(t testing.TB, files map[string]string) *project {
	p := &project{Bench: workspacetest.New(t, "", files), cache: t.TempDir()}
	p.Index = New(p.cache, p.Bench.Root)
	t.Cleanup(p.Close)
	return p
}

func (p *project) Root() string { return p.Bench.Root }

func (p *project) ReadVisible(path string, limit int64) ([]byte, error) {
	p.mu.Lock()
	if p.reads = append(p.reads, path); p.onRead != nil {
		p.onRead(len(p.reads))
	}
	p.mu.Unlock()
	return p.Bench.ReadVisible(path, limit)
}

// sync returns the files that were read.
func (p *project) sync() []string {
	p.reads = nil
	p.Check(p.Sync(context.Background(), p, silent))
	return slices.Sorted(slices.Values(p.reads))
}

// settle waits until the files' times can be relied on.
func (p *project) settle() {
	for {
		files, err := survey(context.Background(), p)
		if p.Check(err); !slices.ContainsFunc(files, func(f listed) bool { return f.stamp == 0 }) {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (p *project) find(text string) (found []string) {
	hits, err := p.Search(p, Query{Text: text, Limit: 20})
	p.Check(err)
	for _, hit := range hits {
		found = append(found, fmt.Sprintf("%s:%d-%d %s", hit.Path, hit.Start, hit.End, hit.Name))
	}
	return found
}

// holds reports whether any file of the index has a text, or the term of it.
func (p *project) holds(text string) bool {
	term := words.Of(strings.ToLower(text))
	var encoded []byte
	for i := range 8 {
		encoded = append(encoded, byte(term>>(8*i)))
	}
	entries, _ := os.ReadDir(p.dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		data, err := os.ReadFile(filepath.Join(p.dir, entry.Name()))
		p.Check(err)
		return bytes.Contains(data, []byte(text)) || bytes.Contains(data, encoded)
	})
}

func expect[T any](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

const retryGo = `package net

// backoffDelay doubles the wait after each failure.
func backoffDelay(attempt int) int {
	return 1 << attempt
}

func (c *Client) parseHTTPDate(text string) int {
	text = trim(text)
	return len(text)
}
`

func TestIdentifiersMatchInAnySpelling(t *testing.T) {
	p := newProject(t, map[string]string{"net/retry.go": retryGo, "notes.md": "计算重试间隔\n", "billing/invoice.cs": "class X {}\n"})
	expect(t, p.find("backoff"))
	p.sync()
	for _, question := range []string{"parseHTTPDate", "parse_http_date", "parsing dates", "PARSEHTTPDATE"} {
		expect(t, p.find(question), "net/retry.go:8-11 Client.parseHTTPDate")
	}
	expect(t, p.find("where are waits doubled?"), "net/retry.go:3-6 backoffDelay")
	expect(t, p.find("重试"), "notes.md:1-1 ")
	expect(t, p.find("invoices"), "billing/invoice.cs:1-1 ")
	expect(t, p.find("the of ?!"))
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	utf16 := "\xff\xfe"
	for _, c := range retryGo {
		utf16 += string(c) + "\x00"
	}
	for name, saved := range map[string]string{"a.go": "\ufeff" + retryGo, "b.go": strings.ReplaceAll(retryGo, "\n", "\r\n"), "c.go": utf16, "D.GO": retryGo} {
		p := newProject(t, map[string]string{name: saved})
		p.sync()
		hits, err := p.Search(p, Query{Text: "doubles", Limit: 5})
		if p.Check(err); len(hits) != 1 || hits[0].Name != "backoffDelay" || hits[0].Text != strings.Join(strings.Split(retryGo, "\n")[2:6], "\n") {
			t.Errorf("%s: %+v", name, hits)
		}
	}
}

func TestScopeAndWeights(t *testing.T) {
	p := newProject(t, map[string]string{"a/x_test.go": retryGo, "a/testdata/x.go": retryGo, "ab/x.go": retryGo})
	p.sync()
	paths := func(q Query) (paths []string) {
		q.Text, q.Limit = "backoff", 9
		hits, err := p.Search(p, q)
		p.Check(err)
		for _, hit := range hits {
			paths = append(paths, hit.Path)
		}
		return paths
	}
	expect(t, paths(Query{}), "ab/x.go", "a/x_test.go", "a/testdata/x.go")
	expect(t, paths(Query{Within: "a", Except: "a/x_test.go"}), "a/testdata/x.go")
	expect(t, paths(Query{Within: "ab/x.go"}), "ab/x.go")
}

func TestOnlyChangesAreRead(t *testing.T) {
	p := newProject(t, map[string]string{"a.txt": "apple", "b.txt": "berry", "data": "\x00", "big.txt": strings.Repeat("huge\n", 300_000)})
	p.settle()
	expect(t, p.sync(), "a.txt", "b.txt", "big.txt", "data")
	expect(t, p.sync())
	expect(t, p.find("huge"))

	// An edit that keeps the size and puts the time back, as cp -p or an archive does.
	info, err := os.Stat(p.Abs("a.txt"))
	p.Check(err)
	p.Put("a.txt", "melon")
	p.Check(os.Chtimes(p.Abs("a.txt"), info.ModTime(), info.ModTime()))
	expect(t, p.find("apple"))
	p.settle()
	expect(t, p.sync(), "a.txt")
	expect(t, p.find("melon apple"), "a.txt:1-1 ")

	p.Check(os.Rename(p.Abs("b.txt"), p.Abs("c.txt")))
	p.settle()
	expect(t, p.sync(), "c.txt")
	expect(t, p.find("berry"), "c.txt:1-1 ")
}

func TestHiddenFilesAreNeverIndexed(t *testing.T) {
	const secret = "zanzibar"
	p := newProject(t, map[string]string{
		"open.txt": "plain", ".kilocodeignore": "vault/\n", ".gitignore": "*.log\n", "vault/a.txt": secret, "a.log": secret, "a.private": secret,
		"unseen": secret, ".env": secret, "sub/.env.local": secret, "tls/server.key": secret, "node_modules/x/a.js": secret, ".git/config": secret,
	})
	outside := workspacetest.New(t, "", map[string]string{"f.txt": secret})
	p.Check(errors.Join(os.Symlink(outside.Root, p.Abs("folder")), os.Symlink(outside.Abs("f.txt"), p.Abs("link.txt")), os.Symlink("a.private", p.Abs("alias.txt"))))
	p.sync()
	if !p.holds("plain") || p.holds(secret) || p.holds("vault") || p.holds("unseen") {
		t.Error("the index does not hold just what is visible")
	}
}

func TestTightenedRulesEraseEveryVersion(t *testing.T) {
	for name, hide := range map[string]func(*project){
		"list":   func(p *project) { p.Put(".kilocodeignore", "vault\n") },
		"git":    func(p *project) { p.Put(".gitignore", "vault\n") },
		"delete": func(p *project) { p.Check(os.RemoveAll(p.Abs("vault"))) },
		"link": func(p *project) {
			moved := filepath.Join(t.TempDir(), "moved")
			p.Check(errors.Join(os.Rename(p.Abs("vault"), moved), os.Symlink(moved, p.Abs("vault"))))
		},
	} {
		p := newProject(t, map[string]string{"a.txt": "plain", "b.txt": "plain", "vault/keys.go": "package v\nfunc zanzibar() {}\n"})
		p.settle()
		p.sync()
		p.Put("vault/keys.go", "package v\nfunc timbuktu() {}\n")
		p.sync()
		if hide(p); !p.holds("zanzibar") || name != "git" && p.find("timbuktu") != nil {
			t.Errorf("%s: it is shown before the next Sync, or the old version was never kept", name)
		}
		if p.sync(); p.holds("zanzibar") || p.holds("timbuktu") || p.holds("keys.go") || len(p.find("plain")) != 2 {
			t.Errorf("%s: the index keeps the wrong files", name)
		}
	}
}

func manyFiles(n int) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprintf("%d/%d.txt", i%7, i)] = fmt.Sprintf("common word%d\n", i)
	}
	return files
}

func TestAnInterruptedBuildGoesOn(t *testing.T) {
	p := newProject(t, manyFiles(100))
	p.settle()
	ctx, cancel := context.WithCancel(t.Context())
	p.onRead = func(count int) {
		if count == 60 {
			cancel()
		}
	}
	if err := p.Sync(ctx, p, silent); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if rest := len(p.sync()); rest < 40 || rest > 40+maxWorkers {
		t.Errorf("%d files were read again", rest)
	}
	if status, _ := p.Status(); status.Files != 100 {
		t.Errorf("%+v", status)
	}
}

func TestDamageOrAnotherFormatRebuilds(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty":  func([]byte) []byte { return nil },
		"cut":    func(data []byte) []byte { return data[:len(data)/2] },
		"bit":    func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
		"format": func(data []byte) []byte { data[4] += 2; return data },
	} {
		p := newProject(t, map[string]string{"net/retry.go": retryGo})
		p.settle()
		p.sync()
		p.Close()
		segments, _ := filepath.Glob(filepath.Join(p.dir, "*"+segmentSuffix))
		data, err := os.ReadFile(segments[0])
		p.Check(errors.Join(err, os.WriteFile(segments[0], damage(data), 0o600), os.WriteFile(filepath.Join(p.dir, "x"+unfinishedSuffix), data, 0o600)))
		expect(t, p.find("backoff"))
		expect(t, p.sync(), "net/retry.go")
		if left, _ := filepath.Glob(filepath.Join(p.dir, "*")); len(p.find("backoff")) != 1 || len(left) != 3 {
			t.Errorf("%s: %v", name, left)
		}
	}
}

func TestWritersShareTheWork(t *testing.T) {
	p := newProject(t, manyFiles(200))
	p.settle()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			own := New(p.cache, p.Root())
			defer own.Close()
			err := own.Sync(t.Context(), p, silent)
			if hits, failure := own.Search(p.Dir, Query{Text: "common", Limit: 500}); errors.Join(err, failure) != nil || len(hits) != 200 {
				t.Errorf("%d hits, %v, %v", len(hits), err, failure)
			}
		})
	}
	if group.Wait(); len(p.reads) != 200 {
		t.Errorf("%d reads", len(p.reads))
	}
}

func TestAnyHistoryEqualsAFreshBuild(t *testing.T) {
	vocabulary := []string{"alpha", "betaGamma", "// delta", "\n", "\n\nfunc epsilon() {\n}\n", "zeta"}
	testenv.Property(t, func(r *rapid.T) {
		p := newProject(t, nil)
		for range rapid.IntRange(1, 20).Draw(r, "steps") {
			name := fmt.Sprintf("%d.go", rapid.IntRange(0, 15).Draw(r, "file"))
			if text := rapid.SliceOfN(rapid.SampledFrom(vocabulary), 0, 9).Draw(r, "text"); len(text) == 0 {
				os.Remove(p.Abs(name))
			} else {
				p.Put(name, "package p\n"+strings.Join(text, " "))
			}
			if rapid.Bool().Draw(r, "sync") {
				p.sync()
			}
		}
		p.sync()
		const question = "alpha gamma delta epsilon"
		got := p.find(question)
		p.Close()
		p.Index = New(t.TempDir(), p.Root())
		defer p.Close()
		if p.sync(); !slices.Equal(got, p.find(question)) {
			r.Fatalf("got %q, want %q", got, p.find(question))
		}
	})
}

func TestEditsDoNotPileUpSegments(t *testing.T) {
	p := newProject(t, nil)
	for i := range maxSmall + 3 {
		p.Put(fmt.Sprintf("%d.txt", i), "common")
		p.settle()
		p.sync()
	}
	if len(p.parts) > maxSmall || len(p.find("common")) != maxSmall+3 {
		t.Errorf("%d segments, %d hits", len(p.parts), len(p.find("common")))
	}
}

func TestTheIndexOfADeletedProjectGoes(t *testing.T) {
	cache := t.TempDir()
	build := func() *project {
		p := newProject(t, map[string]string{"a.txt": "apple"})
		p.Index = New(cache, p.Root())
		t.Cleanup(p.Close)
		p.sync()
		return p
	}
	kept, deleted := build(), build()
	deleted.Check(os.RemoveAll(deleted.Root()))
	if build(); !kept.holds("apple") || deleted.holds("apple") {
		t.Error("the wrong index was removed, or none")
	}
}

func TestSymbols(t *testing.T) {
	p := newProject(t, map[string]string{"a.go": "package a\nfunc reparse() {}\nfunc ParseAll() {}\nfunc (T) Parse() {}\nfunc other() {}\n"})
	p.sync()
	found, err := p.Symbols("parse", 10)
	p.Check(err)
	var names []string
	for _, symbol := range found {
		names = append(names, fmt.Sprint(symbol.Name, symbol.Line))
	}
	expect(t, names, "T.Parse4", "ParseAll3", "reparse2")
}
