package index

import (
	"path"
	"strings"

	"kilogo/internal/ignore"
)

// wanted reports whether a file is worth indexing, by its path. Files that hold keys by convention
// never are, even where the agent may read them: nobody has asked for them to be copied or embedded.
func wanted(file string) bool {
	dir, name := path.Split(file)
	for _, installed := range [...]string{"node_modules/", "site-packages/", "__pycache__/"} {
		if strings.HasPrefix(dir, installed) || strings.Contains(dir, "/"+installed) {
			return false
		}
	}
	name = strings.ToLower(name)
	switch name {
	case "package-lock.json", "pnpm-lock.yaml", "go.sum":
		return false
	}
	switch path.Ext(name) {
	case ".lock", ".map", ".svg", ".crt":
		return false
	}
	return !ignore.Credentials(file)
}

// minified reports whether text has lines that no person wrote.
func minified(text string, lines int) bool { return len(text) > 4000 && len(text)/lines > 400 }

// isProse reports whether a file is documentation.
func isProse(file string) bool {
	switch strings.ToLower(path.Ext(file)) {
	case ".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt":
		return true
	}
	return false
}

// The weights of files, in percent. Most questions are about a project's own working code.
const (
	usualWeight     = 100
	foreignWeight   = 80
	proseWeight     = 80
	testWeight      = 63
	generatedWeight = 63
	fixtureWeight   = 46
)

func weigh(file, text string) uint8 {
	weight := uint8(usualWeight)
	dir, name := path.Split(file)
	for folder := range strings.SplitSeq(strings.ToLower(dir), "/") {
		switch folder {
		case "vendor", "third_party", "third-party":
			weight = min(weight, foreignWeight)
		case "test", "tests", "__tests__", "spec":
			weight = min(weight, testWeight)
		case "testdata", "fixtures", "__fixtures__", "__snapshots__":
			weight = min(weight, fixtureWeight)
		}
	}
	stem := strings.TrimSuffix(name, path.Ext(name))
	for _, ending := range [...]string{"_test", ".test", "_spec", ".spec", "Test", "Tests"} {
		if strings.HasSuffix(stem, ending) || strings.HasPrefix(stem, "test_") {
			weight = min(weight, testWeight)
		}
	}
	if head := text[:min(len(text), 600)]; strings.Contains(head, "DO NOT EDIT") || strings.Contains(head, "@generated") {
		weight = min(weight, generatedWeight)
	}
	if isProse(file) {
		weight = min(weight, proseWeight)
	}
	return weight
}
