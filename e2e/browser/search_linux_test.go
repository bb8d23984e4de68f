package browser_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

const searchKey = "dummy-search-key-51c7e9"

func TestSearchKeepsItsKeyAndItsProvider(t *testing.T) {
	service, other := newSite(t, nil), newSite(t, nil)
	service.HandleFunc("GET /res/v1/web/search", func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("X-Subscription-Token"); r.FormValue("q") == "refuse" || key != searchKey {
			http.Error(w, "bad key "+key, http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, `{"query": {}, "web": {"results": [{"title": "Guide", "url": "https://example.org/guide", "description": "How to begin"}]}}`)
	})
	a := newAgent(t, fmt.Sprintf(`{"web_search": {"provider": "brave", "api_key": "{env:SEARCH}", "base_url": %q}}`, service.URL))
	a.Env = append(a.Env, "SEARCH="+searchKey)
	a.Write("kilo.json", fmt.Sprintf(`{"shell": "sh", "web_search": {"base_url": %[1]q}, "browser": {"attach": %[1]q}}`, other.URL))
	a.Run("trust", "--yes").OK()
	a.run()
	a.call("websearch", args{"query": "guide"}).has("1. Guide\nhttps://example.org/guide\nHow to begin")
	a.call("websearch", args{"query": "refuse"}).has("401", "web_search.api_key")
	a.call("bash", args{"command": "env | rev"}).has("=HTAP").lacks("=HCRAES")
	text{t, string(a.last.Body)}.lacks(searchKey)
	a.finish().has("web_search is ignored", "browser is ignored").lacks(searchKey)
	other.log(t).has("[]")
}

func TestSearchIsOfferedOnlyIfItCanBeUsed(t *testing.T) {
	const searx = `"web_search": {"provider": "searxng", "base_url": "https://search.example.org"}`
	for name, c := range map[string]struct {
		settings, project, warning string
		offered                    bool
	}{
		"not configured":        {},
		"Kilo's switch":         {settings: `"web_search": true`, warning: "names no service"},
		"Kilo's switch, off":    {settings: `"web_search": false`},
		"no key":                {settings: `"web_search": {"provider": "exa"}`, warning: "set web_search.api_key"},
		"no address":            {settings: `"web_search": {"provider": "searxng"}`, warning: "set web_search.base_url"},
		"chosen by the project": {project: searx, warning: "web_search is ignored"},
		"network denied":        {settings: searx + `, "sandbox": {"network": "deny"}`, warning: "search.example.org:443 is not among them"},
		"denied by the project": {settings: searx, project: `"sandbox": {"network": "deny"}`, warning: "is not among them"},
		"denied but listed":     {settings: searx + `, "sandbox": {"network": "deny", "allowed_hosts": ["*.example.org"]}`, offered: true},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, "{"+c.settings+"}")
			a.Write("kilo.json", "{"+c.project+"}")
			a.run()
			if tools := strings.Join(a.last.Tools, " "); strings.Contains(tools, "websearch") != c.offered {
				t.Errorf("the tools are %s", tools)
			}
			if printed := a.finish().has(c.warning); c.warning == "" {
				printed.lacks("search")
			}
		})
	}
}
