package migrate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"kilogo/internal/auth"
	"kilogo/internal/session"
)

// profile is a provider profile of Kilo 5, in kilogo's terms.
type profile struct {
	provider   string
	credential auth.Credential
	settings   map[string]any
	rest       []string // the names of the fields that have no place
}

// fields hands out each field of a record once, so that what is left can be listed.
type fields struct{ session.Record }

func (f fields) take(name string) string {
	defer delete(f.Record, name)
	return strings.TrimSpace(f.Text(name))
}

// rest returns the names of the fields that are left and switched on.
func (f fields) rest() (names []string) {
	for name, value := range f.Record {
		if isOn(value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func isOn(value json.RawMessage) bool {
	return !slices.Contains([]string{"", "null", "false", `""`, "0", "[]", "{}"}, string(bytes.Join(bytes.Fields(value), nil)))
}

func translateProfile(source fields) (profile, error) {
	kind := source.take("apiProvider")
	i := slices.IndexFunc(vendors, func(v vendor) bool { return v.kilo5 == kind })
	if i < 0 {
		return profile{}, fmt.Errorf("kilogo has no provider like %q", kind)
	}
	// Without these, the code could go to a host that the user has ruled out.
	if source.Text("openRouterProviderDataCollection") == "deny" || string(source.Record["openRouterZdr"]) == "true" {
		return profile{}, errors.New("it restricts which hosts may keep your data; set that in your account with the provider, then use `kilogo auth login`")
	}
	v := vendors[i]
	source.take("id")
	model := source.take(cmp.Or(v.model, "apiModelId"))
	p := profile{provider: variant(v.id, model, source), credential: auth.Credential{Type: auth.API, Key: source.take(v.key)}}
	options := map[string]any{}
	for _, option := range vendorOptions {
		if option[0] == kind && source.Text(option[1]) != "" {
			options[option[2]] = source.take(option[1])
		}
	}
	if address := strings.TrimRight(source.take(v.url), "/"); address != "" {
		if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" {
			return profile{}, errors.New("its address is malformed, or holds what may be a credential; declare the provider by hand")
		}
		options["baseURL"] = strings.TrimSuffix(address, v.path) + v.path
	}
	provider, declared := map[string]any{"options": options}, map[string]any{}
	if p.provider == compatible {
		if options["baseURL"] == nil || model == "" || string(source.Record["openAiUseAzure"]) == "true" {
			return profile{}, errors.New("it has no address or no model, or is for Azure; use `kilogo auth login`")
		}
		provider["npm"], declared = "@ai-sdk/openai-compatible", customModel(source)
		if headers := source.Child("openAiHeaders"); len(headers) > 0 {
			options["headers"] = headers
			source.take("openAiHeaders")
		}
	}
	var temperature *float64
	if json.Unmarshal(source.Record["modelTemperature"], &temperature) == nil && temperature != nil && model != "" {
		declared["options"] = map[string]any{"temperature": *temperature}
		source.take("modelTemperature")
	}
	if len(declared) > 0 {
		provider["models"] = map[string]any{model: declared}
	}
	p.settings = map[string]any{"model": strings.TrimSuffix(p.provider+"/"+model, "/"), "provider": map[string]any{p.provider: provider}}
	p.rest = source.rest()
	return p, nil
}

// variant returns the provider for a service that kilogo knows under several ids.
func variant(id, model string, source fields) string {
	switch {
	case id == "google-vertex" && strings.HasPrefix(model, "claude"):
		return "google-vertex-anthropic"
	case id == "mistral" && strings.HasPrefix(model, "codestral-"):
		return "codestral"
	case id == "minimax" && strings.Contains(source.take("minimaxBaseUrl"), "minimaxi.com"):
		return "minimax-cn"
	case id == "zai-coding-plan":
		lines := map[string]string{"international": "zai", "international_api": "zai", "china": "zhipuai", "china_api": "zhipuai", "china_coding": "zhipuai-coding-plan"}
		return cmp.Or(lines[source.take("zaiApiLine")], id)
	}
	return id
}

func customModel(source fields) map[string]any {
	info := source.Child("openAiCustomModelInfo")
	source.take("openAiCustomModelInfo")
	model := map[string]any{"attachment": string(info["supportsImages"]) == "true"}
	for _, number := range [][3]string{
		{"contextWindow", "limit", "context"}, {"maxTokens", "limit", "output"}, {"inputPrice", "cost", "input"}, {"outputPrice", "cost", "output"},
	} {
		// Kilo 5 writes -1 for "let the server decide".
		if value := info[number[0]]; len(value) > 0 && value[0] >= '0' && value[0] <= '9' && string(value) != "0" {
			group, _ := model[number[1]].(map[string]any)
			if group == nil {
				group = map[string]any{}
			}
			group[number[2]], model[number[1]] = value, group
		}
	}
	return model
}

// profile carries one profile unless kilogo has one of its name, and reports whether it did.
func (m *migration) profile(name string, source session.Record) bool {
	if _, present := m.Config.Profiles[name]; present || m.claimed["profiles."+name] {
		m.report("profile", name, Present, "")
		return false
	}
	p, err := translateProfile(fields{source})
	if err == nil {
		// The profile would be laid over these, and one of the two keys be sent to the other's address.
		if own := m.Config.Provider[p.provider]; own.Options.APIKey != "" || own.Options.BaseURL != "" || own.API != "" || len(own.Options.Headers) > 0 {
			err = fmt.Errorf("your configuration gives %s a key or an address already", p.provider)
		}
	}
	if err != nil {
		m.report("profile", name, LeftOut, "%v", err)
		return false
	}
	store := m.credentials("kilo5-" + name)
	p.settings["auth_profile"] = store.Profile
	// The key comes first: a profile that exists counts as done.
	if p.credential.Key != "" && !m.DryRun {
		if _, _, err := store.Put(m.ctx, p.provider, p.credential); err != nil {
			m.report("profile", name, Failed, "%v", err)
			return false
		}
	}
	if !m.set("profile", name, false, p.settings, "profiles", name) {
		return false
	}
	if len(p.rest) > 0 {
		m.report("settings", "of profile "+name, LeftOut, "%s", strings.Join(p.rest, ", "))
	}
	return true
}

func (m *migration) credentials(profile string) *auth.Store {
	return auth.NewStore(auth.Options{
		Dir: m.Config.Dirs.Data, KiloDir: m.Config.Dirs.KiloData, Profile: profile, Getenv: m.Config.Getenv, Secret: func(...string) {},
	})
}
