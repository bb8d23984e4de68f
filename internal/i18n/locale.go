package i18n

import (
	"cmp"
	"slices"
	"strings"
)

// Match returns the code of the first of locales that is offered, or else English. It reads BCP 47
// tags such as zh-Hant and POSIX names such as pt_BR.UTF-8.
func Match(locales ...string) string {
	for _, locale := range locales {
		if code := codeOf(locale); code == English || code != "" && slices.Contains(codes(), code) {
			return code
		}
	}
	return English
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
