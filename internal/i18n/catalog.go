package i18n

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"strings"
)

// English is the code of the language that the source is written in.
const English = "en"

//go:embed catalog/*.json
var files embed.FS

// Language is one that the interface can be shown in.
type Language struct {
	Code        string `json:"code"` // a BCP 47 tag, and the name of its file
	Name        string `json:"name"` // in itself
	EnglishName string `json:"englishName"`
	Direction   string `json:"direction"` // "ltr" or "rtl"
	Origin      string `json:"origin"`    // who translated it
}

// Catalog is a language's file.
type Catalog struct {
	Language Language          `json:"language"`
	Messages map[string]string `json:"messages"` // by their English text
}

func codes() (all []string) {
	entries, _ := files.ReadDir("catalog") // embedded, so it cannot fail
	for _, entry := range entries {
		all = append(all, strings.TrimSuffix(entry.Name(), ".json"))
	}
	return all
}

// mustRead panics on an error, since the files are part of the build and its tests read them all.
func mustRead(code string, err error) {
	if err != nil {
		panic(fmt.Sprintf("the built-in catalog %q is damaged: %v", code, err))
	}
}

// Load reads the catalog for a code that Match or Offered has returned.
func Load(code string) (catalog *Catalog) {
	content, err := files.ReadFile("catalog/" + code + ".json")
	mustRead(code, cmp.Or(err, json.Unmarshal(content, &catalog)))
	return catalog
}

// heading reads no further than a file's first member, which describes its language.
func heading(code string) (language Language) {
	file, err := files.Open("catalog/" + code + ".json")
	mustRead(code, err)
	defer file.Close()
	decoder := json.NewDecoder(file)
	_, braceErr := decoder.Token()
	_, keyErr := decoder.Token()
	mustRead(code, cmp.Or(braceErr, keyErr, decoder.Decode(&language)))
	return language
}

// Offered lists the languages, by code.
func Offered() (all []Language) {
	for _, code := range codes() {
		all = append(all, heading(code))
	}
	return all
}
