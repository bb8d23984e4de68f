package tui

import (
	"cmp"
	"errors"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/dialog"
)

// useLanguage follows the setting, or else the system.
func (a *app) useLanguage() {
	i18n.Use(append([]string{a.project.Language}, i18n.System(a.options.Getenv)...)...)
}

func (a *app) pickLanguage(wanted string) {
	switch code := i18n.Find(wanted); {
	case wanted == i18n.Auto:
		a.setLanguage(nil)
	case code != "":
		a.setLanguage(code)
	case wanted != "":
		a.log.Fail(errors.New(i18n.T("there is no language {name}; /language lists them", "name", wanted)))
	default:
		items, current := []dialog.Item{{Label: i18n.T("Automatic"), Detail: i18n.Auto, Pick: func() { a.setLanguage(nil) }}}, 0
		set := i18n.Find(a.project.Language)
		for _, each := range i18n.Offered() {
			if each.Code == set {
				current = len(items)
			}
			items = append(items, dialog.Item{Label: each.Name, Detail: each.Code + " · " + each.EnglishName, Pick: func() { a.setLanguage(each.Code) }})
		}
		hint := i18n.T("A model made the translations.") + " " + i18n.T("enter chooses · esc closes")
		a.dialog = (&dialog.List{Title: i18n.T("Language"), Hint: hint, Search: true}).Fill(items, current)
	}
}

// setLanguage saves a code, or with nil removes the setting.
func (a *app) setLanguage(code any) {
	save := func() (api.Project, error) {
		if err := a.bench.Set([]string{"language"}, code); err != nil {
			return api.Project{}, err
		}
		return a.bench.Project()
	}
	fetch(a, save, func(project api.Project) {
		a.project = project
		a.useLanguage()
		a.log.Note(i18n.T("Language") + ": " + cmp.Or(project.Language, i18n.T("Automatic")))
	})
}
