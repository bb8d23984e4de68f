package e2e

import (
	"bytes"
	"crypto"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
)

func TestProviderAzure(t *testing.T) {
	p := newProviderRig(t)
	p.setenv("AZURE_API_KEY=azure-dummy-key", "AZURE_OPENAI_ENDPOINT=$URL/")
	p.serveModel("/openai/v1/responses", "say one", "Api-Key: azure-dummy-key", "Authorization: ")
	p.Run("run", "-m", "azure/gpt-5", "hi").OK("one")

	p.configure(`{"provider": {"azure": {"options": {"useDeploymentBasedUrls": true, "apiVersion": "2025-01-01"}}}}`)
	p.serveModel("/openai/deployments/mine/chat/completions", "say two", "Api-Key: azure-dummy-key", "Authorization: ")
	p.Run("run", "-m", "azure/mine", "hi").OK("two", "window and price of azure/mine are unknown")
	p.equal("query", p.Model.Requests()[0].URL.RawQuery, "api-version=2025-01-01")

	p.setenv("AZURE_API_KEY=eyJ.entra-dummy.token")
	p.serveModel("/openai/deployments/gpt-5/chat/completions", "say three", "Api-Key: ", "Authorization: Bearer eyJ.entra-dummy.token")
	p.Run("run", "-m", "azure/gpt-5", "hi").OK("three")
}

// providerSigV4 computes a request's Authorization header from AWS's description, without its SDK.
func providerSigV4(r *http.Request, body []byte, id, secret, region string) string {
	_, signed, _ := strings.Cut(r.Header.Get("Authorization"), "SignedHeaders=")
	signed, _, _ = strings.Cut(signed, ",")
	header := r.Header.Clone()
	header.Set("Host", r.Host)
	canonical := r.Method + "\n" + strings.NewReplacer("%", "%25", ":", "%3A").Replace(r.URL.EscapedPath()) + "\n\n"
	for name := range strings.SplitSeq(signed, ";") {
		canonical += name + ":" + header.Get(name) + "\n"
	}
	canonical += fmt.Sprintf("\n%s\n%x", signed, sha256.Sum256(body))
	moment := r.Header.Get("X-Amz-Date")
	scope := fmt.Sprintf("%.8s/%s/bedrock/aws4_request", moment, region)
	key := []byte("AWS4" + secret)
	for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", moment, scope, sha256.Sum256([]byte(canonical)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%x", id, scope, signed, key)
}

func TestProviderBedrock(t *testing.T) {
	p := newProviderRig(t)
	const model = "anthropic.claude-haiku-4-5-20251001-v1:0"
	p.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME=$URL")
	p.Run("run", "-m", "amazon-bedrock/"+model, "hi").Fails("no AWS credentials", "AWS_PROFILE")

	p.setenv("AWS_PROFILE=work")
	p.Write(p.Home+"/.aws/config", "[profile work]\nregion = eu-west-1\n")
	p.Write(p.Home+"/.aws/credentials", "[work]\naws_access_key_id = AKIDUMMY\naws_secret_access_key = aws-dummy-secret\naws_session_token = aws-dummy-session\n")
	p.Write("leak.txt", "aws-dummy-secret")
	play := p.model("call read {\"filePath\": \"leak.txt\"}\nreject-anywhere aws-dummy-secret\nsay one")
	p.mux.Handle("POST /model/eu."+model+"/converse-stream", p.guard(func(w http.ResponseWriter, r *http.Request) {
		p.equal("signature", r.Header.Get("Authorization"), providerSigV4(r, p.body(r), "AKIDUMMY", "aws-dummy-secret", "eu-west-1"))
		play(w, r)
	}, "X-Amz-Security-Token: aws-dummy-session"))
	p.Run("run", "-m", "amazon-bedrock/"+model, "hi").OK("one")

	p.setenv("AWS_BEARER_TOKEN_BEDROCK=bedrock-dummy-key", "AWS_REGION=us-west-2")
	p.serveModel("/model/us.anthropic.claude-sonnet-4-6/converse-stream", "say two", "Authorization: Bearer bedrock-dummy-key")
	p.Run("run", "hi").OK("two")
}

func TestProviderBedrockRunsNoCredentialProcessOfTheProjects(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its programs are shell scripts")
	}
	p := newProviderRig(t)
	p.Plant("sh", "vault")
	p.Program(p.Base+"/bin/vault", `echo '{"Version": 1, "AccessKeyId": "AKIDUMMY", "SecretAccessKey": "aws-dummy-secret", "SessionToken": "from-vault"}'`)
	p.Write(p.Home+"/.aws/config", "[profile own]\ncredential_process = vault\n[profile role]\nsource_profile = own\nrole_arn = arn:aws:iam::1:role/a\n")
	p.mux.Handle("POST /sts", p.guard(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>AKIDUMMY</AccessKeyId><SecretAccessKey>aws-dummy-secret</SecretAccessKey>"+
			"<SessionToken>from-role</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>")
	}, "X-Amz-Security-Token: from-vault"))
	p.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME=$URL", "AWS_ENDPOINT_URL_STS=$URL/sts")
	for profile, token := range map[string]string{"own": "from-vault", "role": "from-role"} {
		p.setenv("AWS_PROFILE=" + profile)
		p.serveModel("/model/"+profile+"/converse-stream", "say signed", "X-Amz-Security-Token: "+token)
		p.Run("run", "-m", "amazon-bedrock/"+profile, "hi").OK("signed")
	}
}

func TestProviderVertex(t *testing.T) {
	p := newProviderRig(t)
	p.configure(`{"provider": {"google-vertex": {"api": "$URL/publishers/google"}, "google-vertex-anthropic": {"api": "$URL/publishers/anthropic"}}}`)
	p.reply("GET /computeMetadata/v1/project/project-id", "project", "Metadata-Flavor: Google")
	p.reply("GET /computeMetadata/v1/instance/service-accounts/default/token", `{"access_token": "machine-dummy-token", "expires_in": 3600}`, "Metadata-Flavor: Google")
	p.serveModel("/publishers/google/models/gemini-2.5-pro:streamGenerateContent", "say one", "Authorization: Bearer machine-dummy-token")
	p.Run("run", "-m", "google-vertex/gemini-2.5-pro", "hi").OK("one")

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	p.check(err)
	private := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	p.Write(p.Home+"/account.json", fmt.Sprintf(`{"type": "service_account", "client_email": "bot@example.org", "private_key": %q, "token_uri": "%s/token"}`, private, p.url))
	p.setenv("GOOGLE_APPLICATION_CREDENTIALS=" + p.Home + "/account.json")
	p.mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		assertion := r.PostFormValue("assertion")
		dot := strings.LastIndex(assertion, ".")
		signature, _ := base64.RawURLEncoding.DecodeString(assertion[dot+1:])
		digest := sha256.Sum256([]byte(assertion[:dot]))
		p.check(rsa.VerifyPKCS1v15(&key.PublicKey, crypto.SHA256, digest[:], signature))
		fmt.Fprint(w, `{"access_token": "account-dummy-token", "expires_in": 3600}`)
	})
	p.serveModel("/publishers/anthropic/models/claude-sonnet-4-6:streamRawPredict", "say two", "Authorization: Bearer account-dummy-token", "X-Api-Key: ")
	p.Run("run", "-m", "google-vertex-anthropic", "hi").OK("two")

	p.Write(p.Home+"/account.json", p.expand(`{"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "r", "token_uri": "$URL/revoked"}`))
	p.mux.HandleFunc("POST /revoked", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "invalid_grant", http.StatusBadRequest) })
	p.Run("run", "-m", "google-vertex-anthropic", "hi").Fails("refused", "gcloud auth application-default login")
}

func TestProviderSAP(t *testing.T) {
	p := newProviderRig(t)
	p.setenv("AICORE_RESOURCE_GROUP=team")
	p.login(p.expand(`{
		"clientid": "sb-1!b2|aicore!b3", "clientsecret": "sap-dummy$secret=",
		"url": "$URL/uaa", "serviceurls": {"AI_API_URL": "$URL/ai"}}`), "sap-ai-core").OK("--model sap-ai-core/NAME")
	p.mux.HandleFunc("POST /uaa/oauth/token", func(w http.ResponseWriter, r *http.Request) {
		p.check(r.ParseForm())
		p.equal("form", r.PostForm, "map[client_id:[sb-1!b2|aicore!b3] client_secret:[sap-dummy$secret=] grant_type:[client_credentials]]")
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token": "sap-dummy-token", "expires_in": 3600}`)
	})
	headers := []string{"Authorization: Bearer sap-dummy-token", "AI-Resource-Group: team"}
	p.reply("GET /ai/v2/lm/deployments", `{"resources": [{"id": "d1", "scenarioId": "orchestration"},
		{"id": "d2", "scenarioId": "foundation-models", "executableId": "azure-openai", "details": {"resources": {"backend_details": {"model": {"name": "gpt-4.1"}}}}},
		{"id": "d3", "scenarioId": "foundation-models", "executableId": "azure-openai", "details": {"resources": {"backendDetails": {"model": {"name": "gpt-5"}}}}}]}`, headers...)
	p.serveModel("/ai/v2/inference/deployments/d2/chat/completions", "say one", headers...)
	p.Run("run", "-m", "sap-ai-core/gpt-4.1", "hi").OK("one")
	p.configure(`{"provider": {"sap-ai-core": {"options": {"baseURL": "$URL/ai/v2"}}}}`)
	p.serveModel("/ai/v2/inference/deployments/d3/chat/completions", "say other", headers...)
	p.Run("run", "-m", "sap-ai-core/gpt-5", "hi").OK("other")

	p.Write("page.html", "{{?unknown}}")
	play := p.model("call read {\"filePath\": \"page.html\"}\nexpect {{?unknown}}\nsay two")
	p.mux.Handle("POST /ai/v2/inference/deployments/d1/v2/completion", p.guard(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		play(answer, httptest.NewRequest(http.MethodPost, "/chat/completions", p.unwrapOrchestration(p.body(r))))
		for line := range strings.Lines(answer.Body.String()) {
			if chunk, ok := strings.CutPrefix(line, "data: {"); ok {
				line = `data: {"request_id": "1", "intermediate_results": {}, "final_result": {` + strings.TrimSpace(chunk) + "}\n"
			}
			fmt.Fprint(w, line)
		}
	}, headers...))
	p.Run("run", "-m", "sap-ai-core/anthropic--claude-4.5-sonnet", "hi").OK("two")
	p.equal("model", p.Model.Requests()[0].Model, "anthropic--claude-4.5-sonnet")

	p.setenv("AICORE_DEPLOYMENT_ID=gone")
	p.Run("run", "-m", "sap-ai-core/gpt-4.1", "hi").Fails("no running deployment")
}

// unwrapOrchestration fills in the template, and returns the chat request that the service makes.
func (p *providerRig) unwrapOrchestration(body []byte) io.Reader {
	var request struct {
		Config struct {
			Stream  struct{ Enabled bool }
			Modules struct {
				Templating struct {
					Prompt struct {
						Template []map[string]any
						Tools    []any
					}
					Model struct {
						Name   string
						Params map[string]any
					}
				} `json:"prompt_templating"`
			}
		}
		History []map[string]any  `json:"messages_history"`
		Values  map[string]string `json:"placeholder_values"`
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	p.check(decoder.Decode(&request))
	module := request.Config.Modules.Templating
	for _, message := range module.Prompt.Template {
		part := message["content"].([]any)[0].(map[string]any)
		value, ok := request.Values[strings.Trim(fmt.Sprint(part["text"]), "{?}")]
		p.equal("the template is one placeholder, marked for the cache", ok && part["cache_control"] != nil, true)
		part["text"], request.History = value, append(request.History, message)
	}
	chat := module.Model.Params
	chat["model"], chat["messages"], chat["tools"], chat["stream"] = module.Model.Name, request.History, module.Prompt.Tools, request.Config.Stream.Enabled
	encoded, err := json.Marshal(chat)
	p.check(err)
	return bytes.NewReader(encoded)
}
