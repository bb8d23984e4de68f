package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/catalog"
	"kilogo/internal/config"
	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// fixture is a registry that can reach nothing.
type fixture struct {
	*Registry
	t       testing.TB
	notices []string
}

func (f *fixture) RoundTrip(req *http.Request) (*http.Response, error) {
	f.t.Errorf("unexpected request to %s", req.URL)
	return nil, errors.New("there is no network")
}

func newFixture(t testing.TB, settings string, env ...string) *fixture {
	t.Helper()
	home := t.TempDir()
	writeFile(t, filepath.Join(home, ".config/kilogo/kilogo.json"), settings)
	env = append([]string{"HOME=" + home, "KILOGO_KEYCHAIN=off", "OLLAMA_HOST=off", "LMSTUDIO_HOST=off", "LLAMACPP_HOST=off"}, env...)
	cfg, err := config.Load(config.Options{Dir: t.TempDir(), Env: env, ManagedDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{t: t}
	f.Registry = NewRegistry(cfg, Hooks{Secret: func(...string) {}, Notice: func(m string) { f.notices = append(f.notices, m) }})
	f.client.Transport, f.policyPath = f, filepath.Join(home, "mdm.json")
	return f
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) resolve(choice Choice) (wire.Endpoint, catalog.Protocol) {
	f.t.Helper()
	t, err := f.find(f.t.Context(), choice.Model)
	if err != nil {
		f.t.Fatal(err)
	}
	e, protocol, err := f.endpoint(f.t.Context(), t, choice)
	if err != nil {
		f.t.Fatal(err)
	}
	return e, protocol
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func kiloAuth(entries string) string { return "KILO_AUTH_CONTENT={" + entries + "}" }

func TestWhereAKeyGoes(t *testing.T) {
	// The cloud libraries read the process's own environment.
	dir := t.TempDir()
	writeFile(t, dir+"/google.json", `{"type":"authorized_user","client_id":"c","client_secret":"s","refresh_token":"r","quota_project_id":"quota"}`)
	writeFile(t, dir+"/aws", "[profile eu]\nregion = eu-west-1\n")
	for name, value := range map[string]string{
		"GOOGLE_APPLICATION_CREDENTIALS": dir + "/google.json", "AWS_CONFIG_FILE": dir + "/aws", "AWS_SHARED_CREDENTIALS_FILE": dir + "/none",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_CA_BUNDLE": "",
	} {
		t.Setenv(name, value)
	}
	stored := kiloAuth(`"anthropic":{"type":"api","key":"stored"}`)
	chatGPT := kiloAuth(`"openai":{"type":"oauth","access":"token"}`)
	for name, c := range map[string]struct {
		model, providers string
		env              []string
		want             string // protocol/dialect address model key
	}{
		"vendor":                    {"deepseek", ``, []string{"DEEPSEEK_API_KEY= env\n"}, "chat/deepseek https://api.deepseek.com deepseek-v4-pro env"},
		"store before variable":     {"anthropic", ``, []string{stored, "ANTHROPIC_API_KEY=env"}, "anthropic/ https://api.anthropic.com/v1 claude-sonnet-4-6 stored"},
		"setting before store":      {"anthropic", `"anthropic":{"options":{"apiKey":"set"}}`, []string{stored}, "anthropic/ https://api.anthropic.com/v1 claude-sonnet-4-6 set"},
		"paired variables":          {"anthropic", ``, []string{"ANTHROPIC_API_KEY=env", "ANTHROPIC_BASE_URL=https://gw.example.org"}, "anthropic/ https://gw.example.org/v1 claude-sonnet-4-6 env"},
		"stored key stays home":     {"anthropic", ``, []string{stored, "ANTHROPIC_BASE_URL=https://gw.example.org"}, "anthropic/ https://api.anthropic.com/v1 claude-sonnet-4-6 stored"},
		"driver lends no key":       {"lab/m", `"lab":{"npm":"@ai-sdk/anthropic","api":"https://lab.example.org"}`, []string{stored, "ANTHROPIC_API_KEY=env"}, "anthropic/compatible https://lab.example.org m "},
		"driver's own address":      {"work/gpt-5", `"work":{"npm":"@ai-sdk/openai","env":["WORK"]}`, []string{"WORK=w"}, "responses/ https://api.openai.com/v1 gpt-5 w"},
		"model's own address":       {"lab/m", `"lab":{"api":"https://a.example.org","models":{"m":{"id":"real","provider":{"npm":"@ai-sdk/google","api":"https://b.example.org"}}}}`, nil, "gemini/ https://b.example.org real "},
		"chat at OpenAI":            {"openai/gpt-5", `"openai":{"npm":"@ai-sdk/openai-compatible"}`, []string{"OPENAI_API_KEY=env"}, "chat/openai https://api.openai.com/v1 gpt-5 env"},
		"ChatGPT":                   {"openai/gpt-5", ``, []string{chatGPT}, "responses/chatgpt https://chatgpt.com/backend-api/codex gpt-5 "},
		"ChatGPT not past a proxy":  {"openai/gpt-5", `"openai":{"api":"https://gw.example.org"}`, []string{chatGPT}, "responses/ https://gw.example.org gpt-5 "},
		"Kilo signed out":           {"kilo", ``, nil, "chat/openrouter https://api.kilo.ai/api/openrouter kilo-auto/free anonymous"},
		"Kilo token with an origin": {"kilo/m", ``, []string{"KILO_API_KEY=https://gw.example.org:8/x:t"}, "chat/openrouter https://gw.example.org:8/x/api/openrouter m https://gw.example.org:8/x:t"},
		"Azure":                     {"azure/mine", ``, []string{"AZURE_API_KEY=k", "AZURE_RESOURCE_NAME=r"}, "responses/azure https://r.openai.azure.com/openai/v1 mine k"},
		"Azure from Kilo's sign-in": {"azure/claude-x", ``, []string{kiloAuth(`"azure":{"type":"api","key":"k","metadata":{"resourceName":"r"}}`)}, "anthropic/compatible https://r.services.ai.azure.com/anthropic/v1 claude-x k"},
		"Azure's stored endpoint":   {"azure/mine", ``, []string{kiloAuth(`"azure":{"type":"api","key":"k","metadata":{"baseURL":"https://gw.example.org/openai"}}`), "AZURE_RESOURCE_NAME=r"}, "responses/azure https://gw.example.org/openai/v1 mine k"},
		"Azure's longer variable":   {"azure/mine", ``, []string{"AZURE_API_KEY=k", "AZURE_OPENAI_RESOURCE_NAME=r"}, "responses/azure https://r.openai.azure.com/openai/v1 mine k"},
		"Claude by Azure endpoint":  {"azure/claude-x", ``, []string{"AZURE_API_KEY=k", "AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com/"}, "anthropic/compatible https://r.services.ai.azure.com/anthropic/v1 claude-x k"},
		"Claude by another name":    {"azure/mine", `"azure":{"api":"https://r.services.ai.azure.com/anthropic/"}`, []string{"AZURE_API_KEY=k"}, "anthropic/compatible https://r.services.ai.azure.com/anthropic/v1 mine k"},
		"Kimi on Azure":             {"azure/Kimi-K2.6", ``, []string{"AZURE_API_KEY=k", "AZURE_RESOURCE_NAME=r"}, "chat/ https://r.openai.azure.com/openai/v1 Kimi-K2.6 k"},
		"Azure project":             {"azure/mine", `"azure":{"api":"https://r.services.ai.azure.com/api/projects/p"}`, []string{"AZURE_API_KEY=k"}, "responses/azure https://r.services.ai.azure.com/api/projects/p/openai/v1 mine k"},
		"Azure address as pasted":   {"azure/mine", `"azure":{"api":"https://r.openai.azure.com/openai/deployments/d?api-version=2025-01-01","options":{"useDeploymentBasedUrls":true}}`, []string{"AZURE_API_KEY=k"}, "chat/openai https://r.openai.azure.com/openai/deployments/d?api-version=2025-01-01 mine k"},
		"Azure by deployment":       {"azure/mine", `"azure":{"options":{"apiKey":"k","resourceName":"r","useDeploymentBasedUrls":true}}`, nil, "chat/openai https://r.openai.azure.com/openai/deployments/mine?api-version=2024-10-21 mine k"},
		"Bedrock bearer":            {"amazon-bedrock", ``, []string{"AWS_BEARER_TOKEN_BEDROCK=b"}, "bedrock/ https://bedrock-runtime.us-east-1.amazonaws.com us.anthropic.claude-sonnet-4-6 b"},
		"Bedrock sovereign":         {"amazon-bedrock/amazon.nova-pro-v1:0", ``, []string{"AWS_BEARER_TOKEN_BEDROCK=b", "AWS_REGION=eusc-de-east-1"}, "bedrock/ https://bedrock-runtime.eusc-de-east-1.amazonaws.eu amazon.nova-pro-v1:0 b"},
		"Bedrock in Melbourne":      {"amazon-bedrock", ``, []string{"AWS_BEARER_TOKEN_BEDROCK=b", "AWS_REGION=ap-southeast-4"}, "bedrock/ https://bedrock-runtime.ap-southeast-4.amazonaws.com au.anthropic.claude-sonnet-4-6 b"},
		"Bedrock profile":           {"amazon-bedrock", `"amazon-bedrock":{"options":{"profile":"eu"}}`, nil, "bedrock/ https://bedrock-runtime.eu-west-1.amazonaws.com eu.anthropic.claude-sonnet-4-6 "},
		"Vertex":                    {"google-vertex/gemini-x", ``, nil, "gemini/vertex https://aiplatform.googleapis.com/v1/projects/quota/locations/global/publishers/google gemini-x "},
		"Claude on Vertex":          {"google-vertex/claude-x", ``, []string{"GOOGLE_CLOUD_PROJECT=p", "GOOGLE_VERTEX_LOCATION=us-east5"}, "anthropic/vertex https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic claude-x "},
	} {
		t.Run(name, func(t *testing.T) {
			e, protocol := newFixture(t, `{"provider":{`+c.providers+`}}`, c.env...).resolve(Choice{Model: c.model})
			if got := fmt.Sprintf("%s/%s %s %s %s", protocol, e.Dialect, e.BaseURL, e.Model, e.APIKey); got != c.want {
				t.Errorf("\n got %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestEveryVendorOpensWithItsKey(t *testing.T) {
	for vendor := range catalog.Vendors() {
		if !strings.HasPrefix(vendor.URL, "https:") || vendor.ID == kilo {
			continue
		}
		f := newFixture(t, fmt.Sprintf(`{"provider":{%q:{"models":{"m":{}}}}}`, vendor.ID), kiloAuth(fmt.Sprintf(`%q:{"type":"api","key":"k"}`, vendor.ID)))
		if e, protocol := f.resolve(Choice{Model: vendor.ID}); e.BaseURL != vendor.URL || e.APIKey != "k" || protocol != vendor.Protocol {
			t.Errorf("%s: got %+v", vendor.ID, e)
		}
	}
}

func TestRefusalsNameTheNextStep(t *testing.T) {
	for _, c := range []struct{ model, variant, settings, env, want string }{
		{"anthropic/claude-sonet-4-6", "", ``, "", "nearest: claude-sonnet-4-6"},
		{"anthropic/claude-opus-4.7", "", ``, "", "nearest: claude-opus-4-7"},
		{"antropic/x", "", ``, "", "nearest: anthropic"},
		{"claude-sonnet-4-6", "", ``, "", "use anthropic/claude-sonnet-4-6"},
		{"anthropic", "hihg", ``, "", "low, medium, high, max"},
		{"anthropic", "max", `"provider":{"anthropic":{"models":{"claude-sonnet-4-6":{"variants":{"max":{"disabled":true}}}}}}`, "", "no variant"},
		{"openai/gpt-4o", "high", ``, "OPENAI_API_KEY=k", "has no variants"},
		{"xai", "", ``, "", "`kilogo auth login xai`, or set XAI_API_KEY"},
		{"anthropic", "", `"disabled_providers":["anthropic"]`, "", "disabled_providers"},
		{"anthropic", "", `"experimental":{"policies":[{"action":"provider.use","effect":"deny","resource":"*"},{"action":"provider.use","effect":"allow","resource":"xai"}]}`, "", "experimental.policies"},
		{"xai", "", `"experimental":{"policies":[{"action":"provider.use","effect":"deny","resource":"*"},{"action":"provider.use","effect":"allow","resource":"x?i"}]}`, "", "no key"},
		{"anthropic", "", `"enabled_providers":[]`, "", "enabled_providers"},
		{"anthropic/claude-opus-5", "", `"provider":{"anthropic":{"whitelist":["claude-sonnet-4-6"]}}`, "", "whitelist"},
		{"anthropic/claude-opus-5", "", `"provider":{"anthropic":{"blacklist":["claude-opus-5"]}}`, "", "blacklist"},
		{"lab/m", "", `"provider":{"lab":{"api":"localhost:1"}}`, "", "provider.lab.options.baseURL"},
		{"lab/m", "", `"provider":{"lab":{"npm":"left-pad"}}`, "", "provider.lab.npm"},
		{"lab/n", "", `"provider":{"lab":{"api":"http://localhost:1","models":{"m":{}}}}`, "", "nearest: m"},
		{"azure/m", "", ``, "AZURE_API_KEY=k", "AZURE_RESOURCE_NAME"},
		{"azure/m", "", `"provider":{"azure":{"options":{"resourceName":"example.org/"}}}`, "AZURE_API_KEY=k", "only letters"},
		{"sap-ai-core/m", "", ``, "AICORE_SERVICE_KEY=k", "whole JSON object"},
		{"ollama/m", "", ``, "", "OLLAMA_HOST is off"},
		{"claude-code/m", "", ``, "", "Anthropic's terms"},
		{"anthropic", "", ``, "ANTHROPIC_API_KEY=sk-ant-oat01-x", "Anthropic's terms"},
	} {
		f := newFixture(t, "{"+c.settings+"}", "ANTHROPIC_API_KEY=k", c.env)
		_, _, err := f.Open(t.Context(), Choice{Model: c.model, Variant: c.variant})
		wantError(t, err, c.want)
	}
}

func TestChoiceWithoutAModel(t *testing.T) {
	for _, c := range []struct {
		settings string
		env      []string
		want     string
	}{
		{``, nil, "--model kilo/kilo-auto/free"},
		{``, []string{"HF_TOKEN=k", "GITHUB_TOKEN=k", "AWS_ACCESS_KEY_ID=k", "AWS_SECRET_ACCESS_KEY=k", "GOOGLE_API_KEY=k"}, "no model is connected"},
		{``, []string{kiloAuth(`"anthropic":{"type":"oauth","access":"k"}`)}, "no model is connected"},
		{``, []string{"HF_TOKEN=k", "XAI_API_KEY=k"}, "using xai/grok-4.5, found through XAI_API_KEY"},
		{``, []string{"OPENAI_API_KEY=k", kiloAuth(`"xai":{"type":"api","key":"k"}`)}, "using xai/"},
		{``, []string{"MOONSHOT_API_KEY=k"}, "if MOONSHOT_API_KEY is a key for moonshotai-cn"},
		{``, []string{"DEEPINFRA_API_KEY=k"}, "kilogo models deepinfra"},
		{`"disabled_providers":["openai"]`, []string{"OPENAI_API_KEY=k"}, "no model is connected"},
		{`"provider":{"kilo":{"name":"K"}}`, nil, "no model is connected"},
		{`"provider":{"huggingface":{"name":"H"}}`, []string{"HF_TOKEN=k"}, "using huggingface/"},
		{`"provider":{"lab":{"api":"http://localhost:1","models":{"m":{}}}}`, []string{"OPENAI_API_KEY=k"}, "using lab/m"},
		// An unfinished provider of the user's own is no reason to send code to a vendor.
		{`"provider":{"lab":{"api":"http://localhost:1"}}`, []string{"OPENAI_API_KEY=k"}, "lab has no default model"},
		{`"provider":{"lab":{"npm":"left-pad"}}`, []string{"OPENAI_API_KEY=k"}, "left-pad"},
	} {
		f := newFixture(t, "{"+c.settings+"}", c.env...)
		_, _, err := f.Open(t.Context(), Choice{})
		if got := fmt.Sprint(f.notices, err); !strings.Contains(got, c.want) || (err == nil) != strings.HasPrefix(c.want, "using") {
			t.Errorf("%s %v: got %s, want %q", c.settings, c.env, got, c.want)
		}
	}
}

func labModel(address, options, model string) string {
	return fmt.Sprintf(`{"model":"lab/m","provider":{"lab":{"npm":"@ai-sdk/openai-compatible","options":{"apiKey":"k","baseURL":%q,%s},"models":{"m":{%s}}}}}`, address, options, model)
}

func TestLimits(t *testing.T) {
	for limit, want := range map[string][2]int{
		`"context":200000,"output":64000`:                 {200000, 32000},
		`"context":8000,"output":8000`:                    {8000, 4000},
		`"context":8000`:                                  {8000, 2000},
		`"context":400000,"input":272000,"output":128000`: {304000, 32000},
		``: {0, 0},
	} {
		_, info, err := newFixture(t, labModel("http://localhost:1", "", `"limit":{`+limit+`}`)).Open(t.Context(), Choice{})
		if got := [2]int{info.Context, info.MaxOutput}; err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", limit, got, err, want)
		}
	}
}

func TestAModelNewerThanTheCatalogIsTried(t *testing.T) {
	for ref, flagship := range map[string]bool{"anthropic/claude-sonnet-9": true, "openai/gpt-9": true, "google/gemini-9-pro": true, "openai/gpt-4.9": false} {
		f := newFixture(t, "{}", "ANTHROPIC_API_KEY=k", "OPENAI_API_KEY=k", "GEMINI_API_KEY=k")
		_, info, err := f.Open(t.Context(), Choice{Model: ref})
		if err != nil || info.Images != flagship || !strings.Contains(fmt.Sprint(f.notices), "price of "+ref+" are unknown") {
			t.Fatalf("%s: got %+v, %v, %v", ref, info, err, f.notices)
		}
		if e, _ := f.resolve(Choice{Model: ref}); e.Reasons != flagship || (e.MaxOutput == maxOutput) != strings.Contains(ref, "claude") {
			t.Errorf("%s: got %+v", ref, e)
		}
	}
}

func TestSlowLocalModelsGetTime(t *testing.T) {
	for _, c := range [][3]string{
		{"http://127.0.0.1:1", ``, "30m0s 30m0s"},
		{"http://192.168.1.9", ``, "30m0s 30m0s"},
		{"http://gpubox:1", ``, "30m0s 30m0s"},
		{"https://llm.example.org", ``, "5m0s 5m0s"},
		{"https://llm.example.org", `"headerTimeout":false,"chunkTimeout":1000`, "0s 1s"},
		{"https://llm.example.org", `"timeout":3600000`, "1h0m0s 1h0m0s"},
		{"https://llm.example.org", `"timeout":false`, "0s 0s"},
	} {
		e, _ := newFixture(t, labModel(c[0], c[1], "")).resolve(Choice{Model: "lab"})
		if got := fmt.Sprint(e.FirstByteTimeout, e.StallTimeout); got != c[2] || e.Client.Timeout != 0 {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

func TestVariantsLayerOverOptions(t *testing.T) {
	f := newFixture(t, labModel("http://localhost:1", "", `"temperature":false,
		"options":{"reasoningEffort":"low","thinking":{"type":"enabled","budgetTokens":1}},"variants":{"deep":{"thinking":{"budgetTokens":9}}}`))
	for _, c := range [][2]string{
		{"deep", ` {"reasoningEffort":"low","thinking":{"budgetTokens":9,"type":"enabled"},"topP":1}`},
		{"high", `high {"thinking":{"budgetTokens":1,"type":"enabled"},"topP":1}`},
	} {
		e, _ := f.resolve(Choice{Model: "lab/m", Variant: c[0], Options: map[string]any{"topP": 1, "temperature": 1}})
		if options, _ := json.Marshal(e.Options); e.Effort+" "+string(options) != c[1] {
			t.Errorf("%s: got %s %s", c[0], e.Effort, options)
		}
	}
}

func TestPatchesAreForModelsTrainedOnThem(t *testing.T) {
	for name, want := range map[string]bool{
		"gpt-5.5": true, "openai/gpt-5-mini": true, "codex-mini-latest": true, "GPT-6": true,
		"gpt-4.1": false, "gpt-oss-120b": false, "claude-opus-5": false, "gpt-": false,
	} {
		if trainedOnPatches(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

func TestConfiguredProviderReadsNoCatalogOrStore(t *testing.T) {
	f := newFixture(t, labModel("http://localhost:1", "", `"limit":{"context":9000}`), "KILO_MODELS_PATH=/missing", "KILO_AUTH_CONTENT=broken")
	if _, info, err := f.Open(t.Context(), Choice{}); err != nil || info != (llm.Info{Provider: "lab", ID: "m", Context: 9000, MaxOutput: 2250}) || f.notices != nil {
		t.Errorf("got %+v, %v, %v", info, err, f.notices)
	}
}

func TestSecretsCoverUnusedCredentials(t *testing.T) {
	f := newFixture(t, `{"provider":{"lab":{"env":["LAB"]}}}`, "LAB=one", "GROQ_API_KEY=two", "AWS_SECRET_ACCESS_KEY=three", "AWS_REGION=public",
		`AICORE_SERVICE_KEY={"clientid":"i","clientsecret":"four","url":"u","serviceurls":{"AI_API_URL":"a"}}`,
		kiloAuth(`"a":{"type":"oauth","access":"five","refresh":"six"},"https://example.org":{"type":"wellknown","key":"public","token":"seven"}`))
	got := " " + strings.Join(f.Secrets(), " ") + " "
	for secret := range strings.FieldsSeq("one two three four five six seven") {
		if !strings.Contains(got, " "+secret+" ") || strings.Contains(got, "public") {
			t.Errorf("%s: got%s", secret, got)
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	for name, settings := range map[string]string{
		"configured": labModel("http://localhost:1", "", `"limit":{"context":9000}`),
		"anthropic":  `{"model":"anthropic/claude-sonnet-4-6"}`,
		"openrouter": `{"model":"openrouter/anthropic/claude-sonnet-4.6"}`,
	} {
		b.Run(name, func(b *testing.B) {
			f := newFixture(b, settings, "ANTHROPIC_API_KEY=k", "OPENROUTER_API_KEY=k")
			for b.Loop() {
				registry := NewRegistry(f.cfg, f.hooks)
				registry.policyPath = f.policyPath
				registry.Secrets()
				if _, _, err := registry.Open(b.Context(), Choice{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
