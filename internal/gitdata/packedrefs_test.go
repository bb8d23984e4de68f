package gitdata

import (
	"maps"
	"testing"
)

func FuzzPackedRefs(f *testing.F) {
	f.Add("# pack-refs with: peeled fully-peeled sorted \n1a refs/heads/main\n2b refs/tags/v1\n^1a\n")
	f.Fuzz(func(t *testing.T, text string) {
		refs := ParsePackedRefs(text)
		if again := ParsePackedRefs(string(refs.Encode())); !maps.Equal(again, refs) {
			t.Fatalf("%q became %q", refs, again)
		}
	})
}
