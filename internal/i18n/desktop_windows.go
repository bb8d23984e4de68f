package i18n

import "golang.org/x/sys/windows"

func desktopLocales() []string {
	locales, _ := windows.GetUserPreferredUILanguages(windows.MUI_LANGUAGE_NAME) // English will do if it fails
	return locales
}
