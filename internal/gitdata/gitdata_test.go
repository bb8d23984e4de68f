package gitdata

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

type repository struct {
	testing.TB
	dir, program string
}

func newRepository(t testing.TB, flags ...string) repository {
	r := repository{t, t.TempDir(), testenv.Program(t, "git")}
	r.git(append([]string{"init", "-q"}, flags...)...)
	return r
}

func (r repository) git(args ...string) string {
	r.Helper()
	cmd := exec.Command(r.program, append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir, cmd.Env = r.dir, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + r.dir}
	out, err := cmd.Output()
	if err != nil {
		r.Fatalf("git %q: %v", args, err)
	}
	return string(out)
}

func (r repository) write(name, text string) {
	name = filepath.Join(r.dir, name)
	if os.MkdirAll(filepath.Dir(name), 0o755) != nil || os.WriteFile(name, []byte(text), 0o644) != nil {
		r.Fatal("cannot write", name)
	}
}

func (r repository) read(pattern string) []byte {
	names, _ := filepath.Glob(filepath.Join(r.dir, ".git", pattern))
	if len(names) != 1 {
		r.Fatalf("%s matches %q", pattern, names)
	}
	data, err := os.ReadFile(names[0])
	if err != nil {
		r.Fatal(err)
	}
	return data
}

// packed returns a pack of files so alike that git stores them as chains of deltas.
func packed(t testing.TB, settings ...string) (pack, index []byte, files map[ID]string) {
	r, texts := newRepository(t), map[string]string{}
	text := strings.Repeat("a line that all of the files share\n", 3000)
	for n := range 40 {
		text = fmt.Sprintln(n*n) + text[n:]
		texts[fmt.Sprint(n)] = text
		r.write(fmt.Sprint(n), text)
	}
	r.git("add", ".")
	r.git("commit", "-qm", "files")
	r.git(append(settings, "repack", "-qad")...)
	files = map[ID]string{}
	for line := range strings.Lines(r.git("ls-files", "-s")) {
		var id []byte
		var mode, stage, name string
		if _, err := fmt.Sscanf(line, "%s %x %s %s", &mode, &id, &stage, &name); err != nil {
			t.Fatal(err)
		}
		files[ID(id)] = texts[name]
	}
	return r.read("objects/pack/*.pack"), r.read("objects/pack/*.idx"), files
}

func TestPacksReadAsGitWroteThem(t *testing.T) {
	for _, byOffset := range []string{"true", "false"} {
		pack, index, files := packed(t, "-c", "repack.useDeltaBaseOffset="+byOffset)
		x, err := OpenPackIndex(bytes.NewReader(index), int64(len(index)))
		if err != nil || x.Has(ID{1}) || len(files) != 40 {
			t.Fatalf("error %v with %d files", err, len(files))
		}
		for id, want := range files {
			if got, err := x.ReadObject(bytes.NewReader(pack), id); err != nil || string(got) != want {
				t.Errorf("object %x has %d bytes, want %d: %v", id, len(got), len(want), err)
			}
		}
	}
}

func TestSearchingMoreNamesThanOneReadHolds(t *testing.T) {
	const count = 1000
	name := func(n int) ID { return ID{0, byte(n >> 8), byte(n)} }
	index := append([]byte(indexMagic), bytes.Repeat([]byte{0, 0, count >> 8, count & 255}, 256)...)
	for n := range count {
		id := name(2 * n)
		index = append(index, id[:]...)
	}
	index = append(index, make([]byte, 8*count+40)...)
	x, err := OpenPackIndex(bytes.NewReader(index), int64(len(index)))
	if err != nil {
		t.Fatal(err)
	}
	for n := range 2 * count {
		if x.Has(name(n)) != (n%2 == 0) {
			t.Fatalf("wrong about name %d", n)
		}
	}
}

func TestIndexVersionsAndHashes(t *testing.T) {
	for _, hash := range []string{"sha1", "sha256"} {
		for _, version := range []string{"3", "4"} {
			r := newRepository(t, "--object-format="+hash)
			for _, name := range []string{"a", "dir/long-name-one", "dir/long-name-two", "planned"} {
				r.write(name, name)
			}
			r.git("add", "a", "dir")
			r.git("add", "--intent-to-add", "planned")
			r.git("update-index", "--index-version", version)
			var got string
			if _, err := ReadIndex(r.read("index"), func(s Staged) { got += string(s.Path) + "\n" }); err != nil || got != r.git("ls-files") {
				t.Errorf("%s, version %s: got %q, %v", hash, version, got, err)
			}
		}
	}
}

func TestAnIndexThatGitWouldReadOtherwiseIsAFault(t *testing.T) {
	r := newRepository(t)
	for _, name := range []string{"dir/one", "dir/two", "other/one", "other/two"} {
		r.write(name, name)
	}
	r.git("add", ".")
	r.git("-c", "index.threads=2", "update-index", "--index-version", "4")
	index := r.read("index")
	isRead := func(data []byte) bool {
		_, ok := WalkIndex(data, 20, func(Staged) {})
		return ok
	}
	if !isRead(index) {
		t.Fatal("git's own index is refused")
	}
	const firstLength, secondBlock = 12 + 61, 8 + 4 + 8
	table, end := bytes.Index(index, []byte("IEOT")), bytes.Index(index, []byte("EOIE"))
	for fault, at := range map[string]int{
		"length of a name": firstLength, "start of a block": table + secondBlock + 3, "size of a block": table + secondBlock + 7, "start of the extensions": end + 8 + 3,
	} {
		changed := bytes.Clone(index)
		if changed[at]++; isRead(changed) {
			t.Errorf("a wrong %s passes", fault)
		}
	}
	if isRead(slices.Concat(index[:end], index[table:])) {
		t.Error("a repeated extension passes")
	}
}

func TestRoles(t *testing.T) {
	for rel, want := range map[string]Role{
		".": State, "HEAD": State, "refs/heads/objects/ab": State, "refs/heads/index": State, "modules/objects": State,
		"objects/info/alternates": State, "modules/lib/refs/heads/index": State,
		"index": Index, "modules/third/party/index": Index, "worktrees/w/index": Index,
		"objects": Object, "objects/ab/cd": Object, "modules/third/party/objects/pack/p.pack": Object, "lfs/objects/ab/cd": Object,
		"objects/info/packs": Catalog, "objects/pack/multi-pack-index": Catalog,
		"FETCH_HEAD": Scratch, "refs/heads/main.lock": Lock,
	} {
		if got := RoleOf(rel); got != want {
			t.Errorf("%s has role %d, want %d", rel, got, want)
		}
	}
}

func FuzzIndex(f *testing.F) {
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x01" + strings.Repeat("\x00", 61) + "\x01\x00a\x00" + strings.Repeat("\x00", 20)))
	r := newRepository(f)
	r.write("a", "")
	r.write("b", "")
	r.git("-c", "index.threads=2", "add", ".")
	f.Add(r.read("index"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := ReadIndex(data, func(Staged) {}); (err == nil) != SameIndex(data, data) {
			t.Errorf("error %v, yet compared otherwise", err)
		}
		var places []uint64
		for place := range Replaced(data) {
			if places = append(places, place); len(places) == 1000 {
				break
			}
		}
		if !slices.IsSorted(places) {
			t.Errorf("replaced entries are out of order: %v", places)
		}
	})
}

func FuzzPack(f *testing.F) {
	pack, index, files := packed(f)
	f.Add(pack, index, []byte("\x04\x03\x91\x01\x02\x01x"))
	f.Fuzz(func(t *testing.T, pack, index, delta []byte) {
		if out, err := applyDelta([]byte("base"), delta); err == nil && len(out) > 4*len(delta) {
			t.Errorf("%d bytes from a delta of %d", len(out), len(delta))
		}
		if x, err := OpenPackIndex(bytes.NewReader(index), int64(len(index))); err == nil {
			for id := range files {
				if _, err := x.ReadObject(bytes.NewReader(pack), id); err == nil && !x.Has(id) {
					t.Errorf("read %x, which the pack lacks", id)
				}
			}
		}
	})
}
