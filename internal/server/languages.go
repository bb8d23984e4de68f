package server

import (
	"context"
	"strings"

	"kilogo/internal/i18n"
	"kilogo/internal/server/route"
)

const (
	messagesPath = "/kilogo/messages"
	maxLocales   = 32
)

func (s *Server) languageRoutes() {
	route.Add(s.routes, "GET /kilogo/languages", "kilogo.languages", "List the languages of the interface",
		func(context.Context, route.None) ([]i18n.Language, error) { return i18n.Offered(), nil })
	type wanted struct {
		Locales string `query:"locales" desc:"Best first, with commas between them"`
	}
	route.Add(s.routes, "GET "+messagesPath, "kilogo.messages", "Get the interface's messages in the first locale that is offered; needs no password",
		func(_ context.Context, in wanted) (i18n.Catalog, error) {
			return *i18n.Load(i18n.Match(strings.SplitN(in.Locales, ",", maxLocales)...)), nil
		})
}
