package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"
)

func (p *providerRig) storePath() string { return p.Home + "/.local/share/kilogo/auth.json" }
func (p *providerRig) kiloStore() string { return p.Home + "/.local/share/kilo/auth.json" }

func TestProviderLoginIsOneStep(t *testing.T) {
	p := newProviderRig(t)
	p.setenv("OTHER_KEY=other-dummy-key")
	p.configure(`{"provider": { // kept
		"xai": {"options": {"baseURL": "$URL/v1"}}, "groq": {"options": {"apiKey": "{env:OTHER_KEY}"}}}}`)
	p.lacks(p.login("\uFEFFxai-dummy-key\r\n", "xai").OK("now uses xai/grok-4.5"), "xai-dummy-key")
	info, err := os.Stat(p.storePath())
	p.check(err)
	p.equal("mode", info.Mode(), "-rw-------")
	saved := p.Read(p.Home + "/.config/kilogo/kilogo.json")
	p.lacks(saved, "dummy-key")
	p.has(saved, "{env:OTHER_KEY}", "// kept")

	p.Write("leak.txt", "xai-dummy-key")
	p.serveModel("/v1/chat/completions", `call read {"filePath": "leak.txt"}
		reject-anywhere xai-dummy-key
		say hello
		status 401 bad key xai-dummy-key`, "Authorization: Bearer xai-dummy-key")
	p.Run("run", "hi").OK("hello")
	p.lacks(p.Run("run", "hi").Fails("came from kilogo's auth.json", "kilogo auth login xai"), "xai-dummy-key")

	p.setenv("XAI_API_KEY=env-dummy-key")
	p.lacks(p.Run("providers", "ls").OK("the configuration", "outranked by kilogo's auth.json"), "dummy-key")
	p.Run("auth", "logout", "xai").OK("Signed out", "still has a credential in XAI_API_KEY")
	p.lacks(p.Read(p.storePath()), "xai-dummy-key")
	p.Run("auth", "logout", "xai").Fails("no credential")
}

func TestProviderLoginRefusesBadInput(t *testing.T) {
	p := newProviderRig(t)
	p.lacks(p.login("", "xai", "xai-dummy-key").Fails("pipe it in"), "xai-dummy-key")
	p.login("", "xai").Fails("no key was given")
	p.login("one\ntwo", "xai").Fails("give the key alone")
	p.login(strings.Repeat("k", 1<<20), "xai").Fails("64 KiB")
	p.login("k").Fails("name a provider", "anthropic")
	p.login("k", "-p", "opnai").Fails("nearest: openai")
	p.login("k", "azure").Fails("--resource")
	p.login("k", "google-vertex").Fails("gcloud auth application-default login")
	p.login("k", "sap-ai-core").Fails("whole JSON object")
	p.login("", "openai", "-m", "device").Fails("provider.openai.options.clientId")
	p.login("", "anthropic", "-m", "browser").Fails("Anthropic's terms", "Bedrock", "Vertex")
	p.login("sk-ant-oat01-dummy", "anthropic").Fails("Anthropic's terms")
	p.Run("auth", "list").OK("no credentials")
}

func TestProviderReadsKilosCredentialsAndLeavesThem(t *testing.T) {
	p := newProviderRig(t)
	p.configure(`{"provider": {"xai": {"api": "$URL/v1"}}}`)
	const kilos = `{"xai": {"type": "api", "key": "kilos-dummy-key"}, "anthropic": {"type": "oauth", "access": "a", "refresh": "r", "expires": 1}}`
	p.Write(p.kiloStore(), kilos)
	p.serveModel("/v1/chat/completions", "say one\nsay two\nsay three")
	p.Run("run", "hi").OK("found through Kilo's auth.json")
	p.Run("run", "-m", "anthropic", "hi").Fails("Anthropic's terms")
	p.Run("auth", "logout", "xai").Fails("does not change")
	p.setenv(`KILO_AUTH_CONTENT={"xai": {"type": "api", "key": "inline-dummy-key"}}`)
	p.Run("run", "hi").OK()
	p.login("own-dummy-key", "xai").OK()
	p.Run("run", "hi").OK()
	p.wantKeys("kilos-dummy-key", "inline-dummy-key", "own-dummy-key")
	p.equal("Kilo's file", p.Read(p.kiloStore()), kilos)
}

func (p *providerRig) wantKeys(want ...string) {
	p.t.Helper()
	var got []string
	for _, request := range p.Model.Requests() {
		got = append(got, strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "))
	}
	p.equal("keys", got, want)
}

func TestProviderNamesTheUnsetVariableOfItsKey(t *testing.T) {
	p := newProviderRig(t)
	p.configure(`{"model": "lab/tiny", "provider": {"xai": {"options": {"apiKey": "{env:OWN_KEY}"}},
		"lab": {"options": {"baseURL": "$URL", "apiKey": "{env:LAB_KEY}"}, "models": {"tiny": {}}}}}`)
	p.mux.HandleFunc("POST /chat/completions", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	p.Run("run", "hi").Fails("No key was sent", "set LAB_KEY")
	p.Run("run", "-m", "xai/grok-4.5", "hi").Fails("there is no key", "set OWN_KEY")
	p.Run("doctor").OK("note     lab is set up", "LAB_KEY, which is not set")
	p.setenv("LAB_KEY=lab-dummy-key")
	p.Run("doctor").OK("ok       lab is set up")
}

func TestProviderProfilesKeepCredentialsApart(t *testing.T) {
	p := newProviderRig(t)
	p.configure(`{"provider": {"xai": {"api": "$URL/v1"}}}`)
	p.serveModel("/v1/chat/completions", "say one\nsay two")
	p.login("home-dummy-key", "xai").OK()
	p.login("groq-dummy-key", "groq").OK("still uses xai/grok-4.5", "kilogo config set model groq/")
	p.login("work-dummy-key", "xai", "--profile", "work").OK("kilogo run --profile work")
	p.Run("run", "--profile", "work", "hi").OK()
	p.Run("run", "hi").OK()
	p.wantKeys("work-dummy-key", "home-dummy-key")
	p.Run("run", "--profile", "work", "-m", "groq", "hi").Fails("kilogo auth login groq --profile work")
	p.Run("auth", "list").OK("belongs to the profile work")
}

func TestProviderUnknownProfileSaysHowToMakeOne(t *testing.T) {
	p := newProviderRig(t)
	p.Run("debug", "config", "--profile", "zz").Fails("it has none", "kilogo auth login PROVIDER --profile NAME", "kilogo config set profiles.NAME.model")
	p.setenv("KILOGO_PROFILE=zz")
	p.Run("config", "set", "profiles.zz.model", "lab/tiny").OK()
	p.Run("debug", "config").OK("lab/tiny")
}
