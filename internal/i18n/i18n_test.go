package i18n

import (
	"slices"
	"strings"
	"testing"
)

func TestSpellingsOfALocale(t *testing.T) {
	for code, locales := range map[string]string{
		"de":      "de DE de-AT de_DE.UTF-8 de_DE@euro de.utf8",
		"pt-BR":   "pt pt_BR.UTF-8 pt-br pt-PT",
		"zh-Hans": "zh zh_CN.GB18030 zh-cn zh-SG zh-Hans-HK",
		"zh-Hant": "zh-Hant zh-hant-cn zh_TW.UTF-8 zh-tw zh_HK zh-MO zht",
		"nb":      "nb_NO no nn-NO",
		"dav":     "dav_KE", // not Danish
	} {
		for locale := range strings.FieldsSeq(locales) {
			if got := codeOf(locale); got != code {
				t.Errorf("%s is %s, not %s", locale, got, code)
			}
		}
	}
}

func TestFirstOfferedLocaleWins(t *testing.T) {
	for locales, want := range map[string]string{
		"": "en", ",auto,tlh,ar-EG,de": "ar", "en-GB,de": "en", "deutsch": "de", "Arabic": "ar", "../catalog/de": "en",
	} {
		if got := Match(strings.Split(locales, ",")...); got != want {
			t.Errorf("%q gives %s, not %s", locales, got, want)
		}
	}
}

func TestSystemLocale(t *testing.T) {
	for _, each := range []struct {
		env  map[string]string
		want string
	}{
		{map[string]string{"LANG": "de_DE.UTF-8"}, "de"},
		{map[string]string{"LANG": "de_DE.UTF-8", "LC_MESSAGES": "ar_EG"}, "ar"},
		{map[string]string{"LC_MESSAGES": "ar_EG", "LC_ALL": "C.UTF-8", "LANGUAGE": "de"}, "en"},
		{map[string]string{"LANG": "en_US.UTF-8", "LANGUAGE": "tlh:de:en"}, "de"},
	} {
		if got := Match(System(func(name string) string { return each.env[name] })...); got != each.want {
			t.Errorf("%v gives %s, not %s", each.env, got, each.want)
		}
	}
}

func TestEachFileDescribesItself(t *testing.T) {
	for _, code := range codes() {
		language := heading(code)
		described := language.Name != "" && language.EnglishName != "" && slices.Contains([]string{"ltr", "rtl"}, language.Direction)
		if !described || language.Code != code || Find(code) != code || language != Load(code).Language {
			t.Errorf("%s.json says %+v", code, language)
		}
		if code != English && language.Origin != "model-translated" {
			t.Errorf("%s.json gives its origin as %q, but the pickers say that a model made it", code, language.Origin)
		}
	}
}

func TestTranslating(t *testing.T) {
	defer Use()
	files := func(n int) string { return Count(n, "{count} file", "{count} files") }
	Use("en_US")
	got := []string{T("Language"), files(1), files(2), T("{a} {b}", "a", "{b}", "b", "%s")}
	Use("de_CH")
	got = append(got, T("Language"), files(1), T("Not in the catalog"))
	if want := []string{"Language", "1 file", "2 files", "{b} %s", "Sprache", "Dateien: 1", "Not in the catalog"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// BenchmarkStart measures what a language adds to a start of the terminal.
func BenchmarkStart(b *testing.B) {
	defer Use()
	for _, locale := range []string{"en_US.UTF-8", "ar_EG.UTF-8"} {
		b.Run(locale, func(b *testing.B) {
			for b.Loop() {
				Use()
				Use(locale)
			}
		})
	}
}
