package limits_test

import (
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

const tooLong = "larger than 4 MiB; list folders"

func ofIgnoreLists() []crossing {
	files := func(_ *testing.T, r *rig.Rig) {
		r.Write("d/public.go", "package d // needle")
		r.Write("d/private.go", "package d // needle")
	}
	// The line that matters is the last, past 3 MiB.
	long := file(".gitignore", numbered("/generated/images/picture-%d.png\n", 100_000)+"private.go\n")
	all := []crossing{
		{name: "a long .gitignore", given: given(files, long), goesOn: true, model: []llmtest.Step{
			{Calls: []llmtest.Call{{Name: "grep", Args: `{"pattern": "needle"}`}, {Name: "glob", Args: `{"pattern": "*", "path": "d"}`}}},
			{Expect: words{"public.go"}, Reject: words{"private.go"}, Say: "Noted."},
		}},
		{
			name: "a .gitignore of the shortest patterns", given: given(files, filled(".gitignore", "", "?\n", 2*mib, "")),
			goesOn: true, model: []llmtest.Step{llmtest.Use("glob", `{"pattern": "*"}`), {Expect: words{".gitignore"}, Reject: words{"d/", tooLong}, Say: "Noted."}},
		},
		{name: "size of .gitignore, for the index", given: given(files, sparse("d/.gitignore", huge)), args: words{"index", "build"}, says: words{"d/.gitignore", tooLong}},
	}
	for _, list := range (words{".gitignore", "d/.rgignore", ".git/info/exclude", "../home/.config/git/ignore"}) {
		refused := llmtest.Step{Expect: words{strings.TrimPrefix(list, ".."), tooLong}, Reject: words{"private.go"}}
		second, last := refused, refused
		second.Calls, last.Say = []llmtest.Call{{Name: "glob", Args: `{"pattern": "*", "path": "d"}`}}, "Noted."
		all = append(all, crossing{
			name: "size of " + list, given: given(repository, files, sparse(list, huge)), goesOn: true,
			model: []llmtest.Step{llmtest.Use("grep", `{"pattern": "needle"}`), second, last},
		})
	}
	return all
}

func TestUndoSavesWhatAnOversizedListMightIgnore(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("build/source.c", "kept")
	r.Write(".gitignore", "build\n")
	grown(".gitignore", 5*mib)(t, r)
	r.Script("call bash {\"command\": \"rm build/source.c && echo gone\"}\nexpect gone\nsay Done.")
	r.Run("run", "go").OK()
	r.Run("undo").OK()
	if got := r.Read("build/source.c"); got != "kept" {
		t.Errorf("it holds %q", got)
	}
}
