package cloud

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"golang.org/x/oauth2/google"

	"kilogo/internal/catalog"
	"kilogo/internal/provider/wire"
)

const googleRemedy = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a service account's key file"

// Vertex signs in with Google's application default credentials, for Claude or for Gemini.
func (a Account) Vertex(e *wire.Endpoint, claude bool) (catalog.Protocol, error) {
	found, err := google.FindDefaultCredentials(tokenContext(e.Client), "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return "", fmt.Errorf("found no Google credentials (%w); %s", err, googleRemedy)
	}
	var file struct {
		QuotaProject string `json:"quota_project_id"`
		PrivateKey   string `json:"private_key"`
		RefreshToken string `json:"refresh_token"`
	}
	_ = json.Unmarshal(found.JSON, &file) // a machine's own account has no file
	a.Secret(file.PrivateKey, file.RefreshToken)
	if file.QuotaProject != "" {
		e.Header.Set("X-Goog-User-Project", file.QuotaProject)
	}
	protocol, publisher := catalog.Gemini, "google"
	if claude {
		protocol, publisher = catalog.Anthropic, "anthropic"
	}
	if e.BaseURL == "" {
		project := cmp.Or(a.Setting("project", "GOOGLE_VERTEX_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCP_PROJECT", "GCLOUD_PROJECT"), found.ProjectID, file.QuotaProject)
		if project == "" {
			return "", errors.New("the Google Cloud project is unknown; set GOOGLE_VERTEX_PROJECT or the provider's options.project")
		}
		location := cmp.Or(a.Setting("location", "GOOGLE_VERTEX_LOCATION", "GOOGLE_CLOUD_LOCATION", "VERTEX_LOCATION"), "global")
		if err := checkLabel("Vertex location", location); err != nil {
			return "", err
		}
		e.BaseURL = fmt.Sprintf("https://%s/v1/projects/%s/locations/%s/publishers/%s", vertexHost(location), url.PathEscape(project), location, publisher)
	}
	e.Dialect, e.APIKey, e.Authorize = "vertex", "", a.bearer(found.TokenSource, googleRemedy)
	return protocol, nil
}

func vertexHost(location string) string {
	switch location {
	case "global":
		return "aiplatform.googleapis.com"
	case "us", "eu":
		return "aiplatform." + location + ".rep.googleapis.com"
	}
	return location + "-aiplatform.googleapis.com"
}
