package i18n

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Auto is the value of the language setting that means the same as none.
const Auto = "auto"

// Match returns the code of the first of locales that is offered, or else English.
func Match(locales ...string) string {
	for _, locale := range locales {
		if code := Find(locale); code != "" {
			return code
		}
	}
	return English
}

// Find returns the code of the offered language for a BCP 47 tag such as zh-Hant, a POSIX locale such
// as pt_BR.UTF-8 or a name such as Deutsch, or else "".
func Find(locale string) string {
	code := codeOf(locale)
	if code == "" || code == English || slices.Contains(codes(), code) {
		return code
	}
	for _, each := range Offered() {
		if name := strings.TrimSpace(locale); strings.EqualFold(name, each.Name) || strings.EqualFold(name, each.EnglishName) {
			return each.Code
		}
	}
	return ""
}

// Describe names, for a model, the language that a setting asks for. It is "" if that asks for none.
func Describe(setting string) string {
	switch setting = strings.TrimSpace(setting); {
	case setting == "" || strings.EqualFold(setting, Auto):
		return ""
	case slices.Contains(codes(), setting):
		return heading(setting).EnglishName
	}
	return fmt.Sprintf("the language %.40q", setting) // a model knows more languages and regions than the catalog
}

// codeOf returns the name that locale's file has if there is one. The tables of x/text/language
// would add to every start.
func codeOf(locale string) string {
	if end := strings.IndexAny(locale, ".@"); end >= 0 {
		locale = locale[:end]
	}
	tags := strings.Split(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(locale)), "_", "-"), "-")
	has := func(tag string) bool { return slices.Contains(tags[1:], tag) }
	switch tags[0] {
	case "zh":
		if has("hant") || !has("hans") && (has("tw") || has("hk") || has("mo")) {
			return "zh-Hant"
		}
		return "zh-Hans"
	case "zht": // Kilo's spelling
		return "zh-Hant"
	case "pt":
		return "pt-BR"
	case "no", "nn":
		return "nb"
	}
	return tags[0]
}

// System returns the user's locales, best first, by the rules of gettext.
func System(getenv func(string) string) []string {
	locale := cmp.Or(getenv("LC_ALL"), getenv("LC_MESSAGES"), getenv("LANG"))
	if locale == "" {
		return desktopLocales()
	}
	if code := codeOf(locale); code == "c" || code == "posix" {
		return nil
	}
	return append(strings.Split(getenv("LANGUAGE"), ":"), locale)
}
