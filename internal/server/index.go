package server

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
)

const maxSymbols = 50

type symbol struct {
	Name     string `json:"name"`
	Kind     int    `json:"kind" desc:"As in the Language Server Protocol"`
	Location struct {
		URI   string `json:"uri"`
		Range struct {
			Start symbolPosition `json:"start"`
			End   symbolPosition `json:"end"`
		} `json:"range"`
	} `json:"location"`
}

type symbolPosition struct {
	Line      int `json:"line" desc:"From 0"`
	Character int `json:"character" desc:"Always 0: a range is of whole lines"`
}

func (s *Server) indexRoutes() {
	type symbolQuery struct {
		inFolder
		Query string `query:"query,required" desc:"Part of a name, in any letter case"`
	}
	onFolder(s, "GET /find/symbol", "find.symbols", "Find definitions by name, the best match first",
		func(ctx context.Context, f *hub.Folder, in symbolQuery) ([]symbol, error) {
			found, err := f.Symbols(ctx, in.Query, maxSymbols)
			return convert(found, symbolOf), err
		})
	onFolder(s, "GET /indexing/status", "indexing.status", "Get the state of the code index",
		func(_ context.Context, f *hub.Folder, _ inFolder) (api.IndexStatus, error) { return f.IndexStatus() })
}

func symbolOf(found api.Symbol) symbol {
	s := symbol{Name: found.Name, Kind: found.Kind}
	s.Location.URI = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(found.File), "/")}).String()
	s.Location.Range.Start.Line, s.Location.Range.End.Line = found.Start-1, found.End
	return s
}
