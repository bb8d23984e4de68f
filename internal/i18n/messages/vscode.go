package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"kilogo/internal/i18n"
)

// writeForEditor writes two files for each language, of which VS Code reads those of its own.
func writeForEditor(root, folder string) error {
	used, scanErr := scan(root, extensionSource)
	texts, manifestErr := manifest(root)
	if err := errors.Join(scanErr, manifestErr, os.MkdirAll(filepath.Join(folder, "l10n"), 0o755)); err != nil {
		return err
	}
	editorCodes := map[string]string{"pt-BR": "pt-br", "zh-Hans": "zh-cn", "zh-Hant": "zh-tw"}
	for _, language := range i18n.Offered() {
		if language.Code == i18n.English {
			continue
		}
		translations, bundle, titles := i18n.Load(language.Code).Messages, map[string]string{}, map[string]string{}
		for message := range used {
			bundle[message] = cmp.Or(translations[message], message)
		}
		for key, message := range texts {
			titles[key] = cmp.Or(translations[message], message)
		}
		code := cmp.Or(editorCodes[language.Code], language.Code)
		if err := errors.Join(
			os.WriteFile(filepath.Join(folder, "l10n", "bundle.l10n."+code+".json"), encode(bundle), 0o644),
			os.WriteFile(filepath.Join(folder, "package.nls."+code+".json"), encode(titles), 0o644),
		); err != nil {
			return err
		}
	}
	return nil
}
