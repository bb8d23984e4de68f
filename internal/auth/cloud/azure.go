package cloud

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"kilogo/internal/catalog"
	"kilogo/internal/provider/wire"
)

// Azure addresses a deployment, whose name is the endpoint's Model.
func (a Account) Azure(e *wire.Endpoint) (catalog.Protocol, error) {
	if e.BaseURL == "" {
		resource := a.Setting("resourceName", "AZURE_RESOURCE_NAME")
		if err := checkLabel("Azure resource name", resource); err != nil {
			return "", err
		}
		switch {
		case resource == "":
			e.BaseURL = a.Setting("endpoint", "AZURE_OPENAI_ENDPOINT")
		case strings.HasPrefix(e.Model, "claude"):
			e.BaseURL, e.Dialect = "https://"+resource+".services.ai.azure.com/anthropic/v1", "compatible"
			return catalog.Anthropic, nil
		default:
			e.BaseURL = "https://" + resource + ".openai.azure.com"
		}
	}
	base, err := url.Parse(e.BaseURL)
	if err != nil || base.Host == "" {
		return "", errors.New("the Azure resource is unknown; set AZURE_RESOURCE_NAME, or provider.azure.options.resourceName or baseURL")
	}
	version := a.Setting("apiVersion")
	base.Path = cmp.Or(strings.TrimRight(base.Path, "/"), "/openai")
	switch {
	case a.Setting("useDeploymentBasedUrls") == "true":
		base, version = base.JoinPath("deployments", url.PathEscape(e.Model)), cmp.Or(version, "2024-10-21")
	case strings.HasSuffix(base.Path, "/openai"):
		base = base.JoinPath("v1")
	}
	if query := base.Query(); version != "" {
		query.Set("api-version", version)
		base.RawQuery = query.Encode()
	}
	e.BaseURL = base.String()
	key := e.APIKey
	e.Authorize = func(req *http.Request) error {
		req.Header.Set("Api-Key", key)
		return nil
	}
	if a.Setting("useCompletionUrls") == "true" || strings.Contains(base.Path, "/deployments/") {
		e.Dialect = "openai"
		return catalog.Chat, nil
	}
	e.Dialect = "azure"
	return catalog.Responses, nil
}
