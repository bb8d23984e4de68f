package skills

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/config"
	"kilogo/internal/testenv"
)

const sample = "---\nname: sample\ndescription: Use when: testing\n---\nBody.\n"

// machine writes files below a folder that holds a home and a repo, and returns that folder and
// the function that loads the repo's configuration.
func machine(t testing.TB, files map[string]string) (string, func() *config.Config) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	files["repo/.git/HEAD"] = ""
	for name, content := range files {
		testenv.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o755))
		testenv.Must(t, os.WriteFile(filepath.Join(top, name), []byte(content), 0o644))
	}
	return top, func() *config.Config {
		cfg, err := config.Load(config.Options{Dir: filepath.Join(top, "repo"), Env: []string{"HOME=" + filepath.Join(top, "home")}, ManagedDir: top})
		testenv.Must(t, err)
		return cfg
	}
}

func TestFindPrefersTheProjectAndStaysInIt(t *testing.T) {
	top, load := machine(t, map[string]string{
		"home/.claude/skills/sample/SKILL.md": sample, "home/private/SKILL.md": "---\ndescription: private\n---\n",
		"repo/.kilo/skill/group/x/skill.md":   "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"repo/.agents/skills/broken/SKILL.md": "No front matter.", "repo/kilo.json": `{"skills": {"paths": ["~/private"]}}`,
	})
	testenv.Must(t, os.Symlink(filepath.Join(top, "home/private"), filepath.Join(top, "repo/.kilo/skill/link")))
	review, err := load().Review()
	testenv.Must(t, err)
	testenv.Must(t, review.Approve())
	found, warnings := Find(load())
	want := Skill{Name: "sample", Description: "Use when: testing", File: filepath.Join(top, "repo/.kilo/skill/group/x/skill.md")}
	if len(found) != 1 || found[0] != want || len(warnings) != 3 {
		t.Errorf("found %+v with the warnings %q", found, warnings)
	}
}

func TestAFolderWithSettingsIsNotShown(t *testing.T) {
	_, load := machine(t, map[string]string{"home/.config/kilo/SKILL.md": sample, "home/.config/kilo/kilo.json": `{"skills": {"paths": ["~/.config/kilo"]}}`})
	found, _ := Find(load())
	text, err := Shelf{Config: load(), Show: func(dir string) error { t.Error("shown:", dir); return nil }}.Load(found[0])
	if err != nil || !strings.Contains(text, "Body.") {
		t.Errorf("loaded %q, %v", text, err)
	}
}

func TestListingKeepsItsBudget(t *testing.T) {
	for _, count := range []int{1, 10, 100, 300, 5000} {
		all := make([]Skill, count)
		for i := range all {
			all[i] = Skill{Name: fmt.Sprint("skill-", i), Description: strings.Repeat("é<\"x ", 300)}
		}
		sent, _ := json.Marshal(Listing(all))
		if len(sent) > listBudget+100 || count <= 300 && !bytes.Contains(sent, []byte(all[count-1].Name)) {
			t.Errorf("%d skills take %d bytes, or the last is missing", count, len(sent))
		}
	}
}

func tarOf(t testing.TB, headers ...tar.Header) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, header := range headers {
		content := ""
		if header.Typeflag == 0 && header.Size == 0 {
			content, header.Size = sample, int64(len(sample))
		}
		testenv.Must(t, archive.WriteHeader(&header))
		_, err := archive.Write([]byte(content))
		testenv.Must(t, err)
	}
	_ = archive.Close() // an entry may claim more than it has
	return data.Bytes()
}

func zipOf(t testing.TB, name, content string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	file, err := archive.Create(name)
	testenv.Must(t, err)
	_, err = file.Write([]byte(content))
	testenv.Must(t, err)
	testenv.Must(t, archive.Close())
	return data.Bytes()
}

func TestInstallStaysInItsFolder(t *testing.T) {
	skill := tar.Header{Name: "a/SKILL.md"}
	for want, archive := range map[string][]byte{
		"outside its folder":      tarOf(t, skill, tar.Header{Name: "a/../../../../escaped"}),
		"which would lie outside": zipOf(t, `..\escaped`, ""),
		`"/escaped"`:              tarOf(t, tar.Header{Name: "/escaped"}),
		"more than 256 MiB":       tarOf(t, skill, tar.Header{Name: "a/huge", Size: 1 << 40}),
		"no usable SKILL.md":      zipOf(t, "SKILL.md", strings.Replace(sample, "sample", "../escaped", 1)),
		"not a whole":             tarOf(t, skill, skill)[:1100],
		"":                        tarOf(t, skill, tar.Header{Name: "a/up", Typeflag: tar.TypeSymlink, Linkname: "../../.."}, tar.Header{Name: "a/up/inside"}),
	} {
		top, load := machine(t, map[string]string{"archive": string(archive)})
		_, _, err := Install(t.Context(), load(), Order{Source: filepath.Join(top, "archive")})
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		left := fmt.Sprint(config.List(filepath.Join(top, "home/.config/kilogo")).Names(), config.List(filepath.Join(top, "home/.config/kilogo/skills")).Names())
		if left != map[bool]string{true: "[skills] [sample]", false: "[skills] []"}[want == ""] {
			t.Errorf("%q leaves %s", want, left)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(tarOf(f, tar.Header{Name: "a/SKILL.md"}, tar.Header{Name: "../x"}))
	f.Add(zipOf(f, "a/SKILL.md", sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		top := t.TempDir()
		testenv.Must(t, os.Mkdir(filepath.Join(top, "stage"), 0o755))
		root, err := os.OpenRoot(filepath.Join(top, "stage"))
		testenv.Must(t, err)
		defer root.Close()
		_ = (&stage{root: root}).addArchive(data) // most are refused
		if names := config.List(top).Names(); len(names) != 1 {
			t.Errorf("it wrote %v", names)
		}
	})
}

func BenchmarkFind100(b *testing.B) {
	for _, folder := range []string{"home/.config/kilo", "repo/.kilo", "repo/.claude"} {
		files := map[string]string{}
		for i := range 100 {
			files[fmt.Sprintf("%s/skills/s%d/SKILL.md", folder, i)] = "---\ndescription: " + strings.Repeat("word ", 60) + "\n---\n" + strings.Repeat("A line of the body.\n", 250)
		}
		_, load := machine(b, files)
		cfg := load()
		b.Run(folder, func(b *testing.B) {
			for b.Loop() {
				if found, _ := Find(cfg); len(found) != 100 {
					b.Fatal(len(found))
				}
			}
		})
	}
}
