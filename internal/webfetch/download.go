package webfetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"kilogo/internal/clip"
	"kilogo/internal/rest"
)

func download(ctx context.Context, getenv func(string) string, request Request) (Page, error) {
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, request.URL, nil)
	if err != nil {
		return Page{}, err
	}
	accept := "text/html, */*;q=0.8"
	if request.Format != HTML {
		accept = "text/markdown, text/html;q=0.9, */*;q=0.8" // some documentation sites serve their source
	}
	get.Header.Set("Accept", accept)
	get.Header.Set("User-Agent", "Mozilla/5.0 (compatible; kilogo)")
	client := rest.NewQuietClient(getenv)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(get)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return Page{}, failure.Err // the caller names the address
	} else if err != nil {
		return Page{}, err
	}
	defer response.Body.Close()

	page := Page{Status: response.StatusCode}
	if next, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		page.Redirect = next.String()
		return page, nil
	}
	body, err := readBody(response)
	if err != nil {
		return Page{}, err
	}
	return page, page.read(body, response.Header.Get("Content-Type"), request)
}

func readBody(response *http.Response) ([]byte, error) {
	const instead = "; download it with a command instead"
	// The client has undone gzip, the only encoding that it asks for.
	if encoding := response.Header.Get("Content-Encoding"); slices.Contains([]string{"br", "zstd", "deflate", "compress"}, strings.ToLower(encoding)) {
		return nil, fmt.Errorf("the server compressed it as %s, unasked"+instead, encoding)
	}
	tooLarge := fmt.Errorf("it is larger than %d MiB"+instead, maxBytes>>20)
	if response.ContentLength > maxBytes {
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("the response broke off after %d bytes: %w", len(body), err)
	}
	if len(body) > maxBytes {
		return nil, tooLarge
	}
	return body, nil
}

func (p *Page) read(body []byte, contentType string, request Request) error {
	if p.MIME, _, _ = mime.ParseMediaType(contentType); p.MIME == "" {
		p.MIME, _, _ = mime.ParseMediaType(http.DetectContentType(body))
	}
	encoding, name, declared := charset.DetermineEncoding(body, contentType)
	text := body
	// Unless told, the library judges by the first kilobyte, which is often plain ASCII.
	if declared || name != "windows-1252" || !utf8.Valid(body) {
		var err error
		if text, err = encoding.NewDecoder().Bytes(body); err != nil {
			return fmt.Errorf("it is not valid %s: %w", name, err)
		}
	}
	if clip.Binary(text) || strings.HasPrefix(http.DetectContentType(body), "image/") && !strings.HasPrefix(p.MIME, "text/") {
		p.Binary = body
		return nil
	}
	// What the library took for UTF-8 by its start, it has not checked.
	p.Text = strings.TrimPrefix(strings.ToValidUTF8(string(text), "\uFFFD"), "\uFEFF")
	if p.MIME == "text/html" || p.MIME == "application/xhtml+xml" {
		return p.readHTML(p.Text, request)
	}
	return nil
}
