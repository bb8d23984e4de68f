package i18n

import (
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
	Language
	Messages map[string]string `json:"messages"` // by their English text
}

func codes() (all []string) {
	entries, _ := files.ReadDir("catalog") // embedded, so it cannot fail
	for _, entry := range entries {
		all = append(all, strings.TrimSuffix(entry.Name(), ".json"))
	}
	return all
}

func decode[T any](code string) (value T) {
	content, err := files.ReadFile("catalog/" + code + ".json")
	if err == nil {
		err = json.Unmarshal(content, &value)
	}
	if err != nil {
		panic(fmt.Sprintf("the built-in catalog %q is damaged: %v", code, err))
	}
	return value
}

// Load reads the catalog for a code that Match or Offered has returned.
func Load(code string) *Catalog { return decode[*Catalog](code) }

// Offered lists the languages, by code.
func Offered() (all []Language) {
	for _, code := range codes() {
		all = append(all, decode[Language](code))
	}
	return all
}
