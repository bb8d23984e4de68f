// Package websearch asks the search service that the user has configured. The request comes from
// kilogo itself, so the key never enters the sandbox.
package websearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"kilogo/internal/clip"
	"kilogo/internal/config"
	"kilogo/internal/rest"
)

const excerptBytes = 1000

// Result is one page that was found.
type Result struct{ Title, URL, Date, Excerpt string }

// Service is a configured provider.
type Service struct {
	provider
	endpoint *url.URL
	key      string
	getenv   func(string) string
}

// New returns the configured service, nil if there is none, or why it cannot be used.
func New(cfg *config.Config) (*Service, error) {
	settings := cfg.WebSearch
	if settings.Provider == "" {
		return nil, nil
	}
	s := &Service{provider: providerNamed(settings.Provider), key: strings.TrimSpace(settings.APIKey), getenv: cfg.Getenv}
	base, ok := rest.ParseURL(strings.TrimSpace(cmp.Or(settings.BaseURL, s.baseURL)))
	if !ok {
		return nil, errors.New("set web_search.base_url to the service's address, such as https://search.example.org")
	}
	if s.keyHeader != "" && s.key == "" {
		return nil, fmt.Errorf("set web_search.api_key to your key for %s", settings.Provider)
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), s.path)
	s.endpoint = base.JoinPath(s.path)
	return s, cfg.Sandbox.CheckService(base)
}

// Search returns at most count results, best first.
func (s *Service) Search(ctx context.Context, query string, count int) ([]Result, error) {
	address := *s.endpoint
	call := rest.Call{Method: http.MethodPost, Body: s.request(query, count), Header: http.Header{}}
	if values, inURL := call.Body.(url.Values); inURL {
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+values.Encode(), "&")
		call.Method, call.Body = http.MethodGet, nil
	}
	if call.URL = address.String(); s.keyHeader != "" {
		call.Header.Set(s.keyHeader, s.keyPrefix+s.key)
	}
	client := rest.NewQuietClient(s.getenv)
	defer client.CloseIdleConnections()
	var reply answer
	if err := call.Do(ctx, client, &reply); err != nil {
		return nil, s.explain(err)
	}
	if reply.Results == nil && reply.Query == nil {
		return nil, fmt.Errorf("%s did not answer with search results; the user should check web_search.base_url", address.Host)
	}
	hits := slices.DeleteFunc(append(reply.Results, reply.Web.Results...), func(each hit) bool { return each.URL == "" })
	if len(hits) == 0 && len(reply.Unresponsive) > 0 {
		return nil, fmt.Errorf("%s found nothing, but some of its engines failed: %s. Try again later, or go on without it",
			address.Host, oneLine(fmt.Sprint(reply.Unresponsive...)))
	}
	var results []Result
	for _, each := range hits[:min(len(hits), count)] {
		// Only Brave's descriptions are HTML.
		excerpt := cmp.Or(each.Content, html.UnescapeString(each.Description), strings.Join(each.Highlights, " … "))
		date, _, _ := strings.Cut(cmp.Or(each.PublishedDate, each.PageAge), "T")
		results = append(results, Result{Title: oneLine(each.Title), URL: oneLine(each.URL), Date: oneLine(date), Excerpt: oneLine(excerpt)})
	}
	return results, nil
}

func oneLine(text string) string {
	return clip.OneLine(text, excerptBytes)
}

func (s *Service) explain(err error) error {
	status := rest.Status(err)
	switch advice := s.advice[status]; {
	case advice != "":
		return fmt.Errorf("%w. %s", err, advice)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%w. The user should check web_search.api_key", err)
	case status == http.StatusTooManyRequests:
		return fmt.Errorf("%w. Search less often, or go on without it", err)
	}
	return err
}
