package keys

import (
	"slices"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add("Control+Shift+X, <leader>n,none,cmd+pageup")
	f.Fuzz(func(t *testing.T, list string) {
		keys, err := parse(list)
		if err != nil {
			return
		}
		if again, err := parse(strings.Join(keys, ",")); !slices.Equal(keys, again) {
			t.Errorf("%q gives %q, and that gives %q, %v", list, keys, again, err)
		}
	})
}
