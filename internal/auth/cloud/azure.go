package cloud

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"kilogo/internal/catalog"
	"kilogo/internal/provider/wire"
)

// Azure addresses a deployment, whose name is the endpoint's Model.
func (a Account) Azure(e *wire.Endpoint) (catalog.Protocol, error) {
	base, err := a.azureAddress(e.BaseURL)
	if err != nil {
		return "", err
	}
	key := e.APIKey
	isToken := strings.HasPrefix(key, "eyJ") && strings.Count(key, ".") == 2 // of Entra ID; a resource's key has no dots
	e.Authorize = func(req *http.Request) error {
		if isToken {
			req.Header.Set("Authorization", "Bearer "+key)
		} else if key != "" {
			req.Header.Set("Api-Key", key)
		}
		return nil
	}
	if address := claudeAddress(base, e); address != "" {
		if e.BaseURL, e.Dialect = address, "compatible"; !isToken {
			e.Authorize = nil // the key goes in Anthropic's header
		}
		return catalog.Anthropic, nil
	}

	if base.Path == "" || path.Dir(base.Path) == "/api/projects" {
		base.Path += "/openai"
	}
	query := base.Query()
	version := cmp.Or(a.Setting("apiVersion"), query.Get("api-version"))
	byDeployment := strings.Contains(base.Path, "/deployments/")
	switch {
	case byDeployment:
	case a.Setting("useDeploymentBasedUrls") == "true":
		base, byDeployment = base.JoinPath("deployments", url.PathEscape(e.Model)), true
	case strings.HasSuffix(base.Path, "/openai"):
		base = base.JoinPath("v1")
	}
	if byDeployment {
		version = cmp.Or(version, "2024-10-21")
	}
	if version != "" {
		query.Set("api-version", version)
		base.RawQuery = query.Encode()
	}
	e.BaseURL = base.String()
	switch {
	case e.IsModel("kimi", "deepseek"): // Azure serves these over Chat
		return catalog.Chat, nil
	case byDeployment || a.Setting("useCompletionUrls") == "true":
		e.Dialect = "openai"
		return catalog.Chat, nil
	}
	e.Dialect = "azure"
	return catalog.Responses, nil
}

func (a Account) azureAddress(configured string) (*url.URL, error) {
	address := cmp.Or(configured, a.Setting("baseURL")) // Kilo's sign-in may store one
	if address == "" {
		resource := a.Setting("resourceName", "AZURE_RESOURCE_NAME", "AZURE_OPENAI_RESOURCE_NAME")
		if err := checkLabel("Azure resource name", resource); err != nil {
			return nil, err
		}
		if address = "https://" + resource + ".openai.azure.com"; resource == "" {
			address = a.Setting("endpoint", "AZURE_OPENAI_ENDPOINT")
		}
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" {
		return nil, errors.New("the Azure resource is unknown; set AZURE_RESOURCE_NAME, or provider.azure.options.resourceName or baseURL")
	}
	base.Path = strings.TrimRight(base.Path, "/")
	return base, nil
}

// claudeAddress returns where the resource speaks Anthropic's protocol, or "" if the model is not Claude.
func claudeAddress(base *url.URL, e *wire.Endpoint) string {
	resource, domain, _ := strings.Cut(base.Host, ".")
	isResource := domain == "openai.azure.com" || domain == "services.ai.azure.com" || domain == "cognitiveservices.azure.com"
	if isResource && (e.IsModel("claude") || strings.HasPrefix(base.Path, "/anthropic")) {
		return "https://" + resource + ".services.ai.azure.com/anthropic/v1"
	}
	return ""
}
