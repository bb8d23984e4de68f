package websearch

import (
	"net/http"
	"net/url"
	"strconv"
)

// provider is one service's API.
type provider struct {
	baseURL, path string
	keyHeader     string // empty if it takes no key
	keyPrefix     string
	// request returns what to ask with: url.Values for a GET, or else the JSON of a POST.
	request func(query string, count int) any
	advice  map[int]string // by HTTP status
}

func providerNamed(name string) provider {
	switch name {
	case "exa":
		return provider{baseURL: "https://api.exa.ai", path: "/search", keyHeader: "X-Api-Key", request: func(query string, count int) any {
			contents := map[string]any{"highlights": map[string]any{"maxCharacters": excerptBytes}}
			return map[string]any{"query": query, "numResults": count, "contents": contents}
		}}
	case "brave":
		return provider{baseURL: "https://api.search.brave.com", path: "/res/v1/web/search", keyHeader: "X-Subscription-Token", request: func(query string, count int) any {
			return url.Values{"q": {query}, "count": {strconv.Itoa(count)}, "text_decorations": {"false"}}
		}}
	case "tavily":
		return provider{baseURL: "https://api.tavily.com", path: "/search", keyHeader: "Authorization", keyPrefix: "Bearer ", request: func(query string, count int) any {
			return map[string]any{"query": query, "max_results": count}
		}}
	default: // the settings' schema admits no further name
		return provider{
			path:    "/search",
			request: func(query string, _ int) any { return url.Values{"q": {query}, "format": {"json"}} },
			advice:  map[int]string{http.StatusForbidden: "SearXNG answers so unless its settings.yml lists json under search.formats"},
		}
	}
}

// answer has the fields of every provider's reply. None gives a name another meaning.
type answer struct {
	Results []hit
	Web     struct{ Results []hit }
	// Query is in the reply of Brave, which leaves out its results if there are none.
	Query any
	// Unresponsive is SearXNG's list of the engines that failed, each with its reason.
	Unresponsive []any `json:"unresponsive_engines"`
}

type hit struct {
	Title, URL           string
	Content, Description string
	Highlights           []string
	PublishedDate        string
	PageAge              string `json:"page_age"`
}
