package gitdata

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

func TestReftablesReadAsGitListsThem(t *testing.T) {
	for _, hash := range []string{"sha1", "sha256"} {
		r := repository{TB: t, dir: t.TempDir(), program: testenv.ReftableGit(t)}
		r.git("init", "-q", "-b", "main", "--ref-format=reftable", "--object-format="+hash)
		r.git("config", "reftable.blockSize", "512")
		r.git("commit", "-qm", "one", "--allow-empty")
		for i := range 30 { // several blocks
			r.git("tag", "-am", "peeled", fmt.Sprint("v", i))
		}
		r.git("pack-refs")
		r.git("tag", "-d", "v7")
		r.git("commit", "-qm", "two", "--allow-empty")
		refs := ReadRefs(func(rel string) []byte {
			data, _ := os.ReadFile(filepath.Join(r.dir, ".git", rel))
			return data
		})
		var got []string
		for name, ref := range refs {
			if ref.ID != "" {
				got = append(got, name+" "+ref.ID+"\n")
			}
		}
		slices.Sort(got)
		if want := r.git("for-each-ref", "--format=%(refname) %(objectname)"); strings.Join(got, "") != want {
			t.Errorf("%s: got %q, want %q", hash, got, want)
		}
		tables := strings.Fields(string(r.read(TableList)))
		if refs["HEAD"].Target != "refs/heads/main" || refs["refs/heads/main"].Update != LastUpdate(tables[len(tables)-1]) {
			t.Errorf("%s: got %+v and %+v from %v", hash, refs["HEAD"], refs["refs/heads/main"], tables)
		}
	}
}

func TestOnlyTheFirstThousandTablesAreRead(t *testing.T) {
	reads := 0
	ReadRefs(func(string) []byte {
		reads++
		return []byte(strings.Repeat("table\n", 5000))
	})
	if reads != 1+1000 {
		t.Errorf("%d files were read", reads)
	}
}

func FuzzReftable(f *testing.F) {
	f.Add([]byte("REFT\x01\x00\x10\x00" + strings.Repeat("\x00", 16) + "r\x00\x00\x2a\x00\x23HEAD\x00\x01a\x00\x00\x1c\x00\x01"))
	f.Fuzz(func(t *testing.T, table []byte) {
		refs := ReadRefs(func(rel string) []byte {
			if rel == TableList {
				return []byte("table\n")
			}
			return table
		})
		for name, ref := range refs {
			if !slices.Contains([]int{0, 40, 64}, len(ref.ID)) {
				t.Fatalf("%q is %+v", name, ref)
			}
		}
	})
}
