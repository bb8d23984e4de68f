package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"kilogo/internal/catalog"
	"kilogo/internal/provider/wire"
	"kilogo/internal/rest"
)

const sapRemedy = "check the service key in SAP BTP's cockpit"

// ServiceKey is SAP's credential for an instance of AI Core.
type ServiceKey struct {
	ClientID     string `json:"clientid"`
	ClientSecret string `json:"clientsecret"`
	URL          string `json:"url"`
	Services     struct {
		API string `json:"AI_API_URL"`
	} `json:"serviceurls"`
}

// ParseServiceKey reads a service key as SAP's cockpit shows it.
func ParseServiceKey(text string) (ServiceKey, error) {
	var key ServiceKey
	err := json.Unmarshal([]byte(text), &key)
	if err != nil || slices.Contains([]string{key.ClientID, key.ClientSecret, key.URL, key.Services.API}, "") {
		return key, errors.New("the SAP service key must be the whole JSON object, with clientid, clientsecret, url and serviceurls.AI_API_URL")
	}
	return key, nil
}

type deployment struct {
	ID       string `json:"id"`
	Scenario string `json:"scenarioId"`
	Engine   string `json:"executableId"`
	Details  struct {
		Resources struct {
			Backend    backend `json:"backendDetails"`
			OldBackend backend `json:"backend_details"`
		}
	}
}

type backend struct{ Model struct{ Name string } }

// SAP exchanges the endpoint's key, a service key, for tokens, and finds a deployment that serves
// the model: the model's own if it speaks OpenAI's protocol, or else the orchestration service.
func (a Account) SAP(ctx context.Context, e *wire.Endpoint) (catalog.Protocol, error) {
	key, err := ParseServiceKey(e.APIKey)
	if err != nil {
		return "", err
	}
	a.Secret(key.ClientSecret)
	source := (&clientcredentials.Config{
		ClientID: key.ClientID, ClientSecret: key.ClientSecret,
		TokenURL: strings.TrimRight(key.URL, "/") + "/oauth/token", AuthStyle: oauth2.AuthStyleInParams,
	}).TokenSource(tokenContext(e.Client))
	token, err := a.token(ctx, source, sapRemedy)
	if err != nil {
		return "", err
	}
	api := strings.TrimSuffix(strings.TrimRight(cmp.Or(e.BaseURL, key.Services.API), "/"), "/v2")
	group := cmp.Or(a.Setting("resourceGroup", "AICORE_RESOURCE_GROUP"), "default")
	e.Header.Set("AI-Resource-Group", group)
	var running struct{ Resources []deployment }
	lookup := rest.Call{URL: api + "/v2/lm/deployments?status=RUNNING", Token: token, Header: e.Header}
	if err := lookup.Do(ctx, e.Client, &running); err != nil {
		return "", fmt.Errorf("cannot list SAP AI Core's deployments: %w", err)
	}
	chosen, ok := chooseDeployment(running.Resources, e.Model, a.Setting("deploymentId", "AICORE_DEPLOYMENT_ID"))
	if !ok {
		return "", fmt.Errorf("no running deployment in the resource group %q serves %s; deploy the orchestration scenario, or check AICORE_RESOURCE_GROUP and AICORE_DEPLOYMENT_ID", group, e.Model)
	}
	e.BaseURL = api + "/v2/inference/deployments/" + url.PathEscape(chosen.ID)
	e.APIKey, e.Authorize = "", a.bearer(source, sapRemedy)
	if chosen.Scenario == "orchestration" {
		e.Dialect = "sap"
		e.Client = &http.Client{Transport: orchestration{e.Client.Transport}, CheckRedirect: e.Client.CheckRedirect}
	} else {
		e.BaseURL += "?api-version=" + url.QueryEscape(cmp.Or(a.Setting("apiVersion"), "2024-12-01-preview"))
		e.Dialect = "openai"
	}
	return catalog.Chat, nil
}

func chooseDeployment(running []deployment, model, id string) (deployment, bool) {
	i := slices.IndexFunc(running, func(d deployment) bool {
		if id != "" {
			return d.ID == id
		}
		resources := d.Details.Resources
		return d.Engine == "azure-openai" && cmp.Or(resources.Backend.Model.Name, resources.OldBackend.Model.Name) == model
	})
	if i < 0 && id == "" {
		i = slices.IndexFunc(running, func(d deployment) bool { return d.Scenario == "orchestration" })
	}
	if i < 0 {
		return deployment{}, false
	}
	return running[i], true
}
