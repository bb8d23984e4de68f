package config

import "kilogo/internal/config/jsonc"

// WebSearch names the service behind the websearch tool.
type WebSearch struct {
	Provider string `json:"provider" enum:"exa,brave,tavily,searxng" doc:"The search service. Without one there is no websearch tool."`
	APIKey   string `json:"api_key" doc:"Its key, best as {env:NAME} or {file:PATH}."`
	BaseURL  string `json:"base_url" doc:"Its address: needed for SearXNG, and for the others only behind a gateway."`
}

// Browser chooses the browser of the browser tool.
type Browser struct {
	Path   string `json:"path" doc:"The absolute path of Chromium or Chrome, if it is not found by itself."`
	Attach string `json:"attach" doc:"The debugging address of your own Chrome, such as http://127.0.0.1:9222, to work there and outside the sandbox."`
}

// checkWebSearch answers the switch that, in Kilo, turns on a service of Kilo's choosing.
func (l *loader) checkWebSearch(tree *jsonc.Node) {
	if search := tree.Get("web_search"); search.Is(jsonc.Bool) && search.Text == "true" {
		l.warnings.add(tree.Take("web_search").Pos, "web_search: true names no service; in your own configuration, set web_search.provider to exa, brave, tavily or searxng")
	}
}
