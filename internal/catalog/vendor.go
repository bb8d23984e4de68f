package catalog

import (
	"iter"
	"slices"
)

// Protocol is a way of talking to a model.
type Protocol string

// The protocols. Those of a cloud include its addressing and sign-in.
const (
	Chat            Protocol = "chat"
	Responses       Protocol = "responses"
	Anthropic       Protocol = "anthropic"
	Gemini          Protocol = "gemini"
	Ollama          Protocol = "ollama"
	Azure           Protocol = "azure"
	Vertex          Protocol = "vertex"
	VertexAnthropic Protocol = "vertex-anthropic"
	Bedrock         Protocol = "bedrock"
	SAP             Protocol = "sap"
)

// ProtocolOf returns the protocol of the driver that Kilo's `npm` setting names.
func ProtocolOf(npm string) (Protocol, bool) {
	switch npm {
	case "@ai-sdk/openai-compatible", "@openrouter/ai-sdk-provider", "@kilocode/kilo-gateway",
		"@ai-sdk/groq", "@ai-sdk/xai", "@ai-sdk/mistral", "@ai-sdk/cerebras", "@ai-sdk/deepinfra",
		"@ai-sdk/deepseek", "@ai-sdk/togetherai", "@ai-sdk/fireworks", "@ai-sdk/gateway",
		"@aihubmix/ai-sdk-provider", "venice-ai-sdk-provider":
		return Chat, true
	case "@ai-sdk/openai":
		return Responses, true
	case "@ai-sdk/anthropic":
		return Anthropic, true
	case "@ai-sdk/google":
		return Gemini, true
	case "@ai-sdk/azure":
		return Azure, true
	case "@ai-sdk/google-vertex":
		return Vertex, true
	case "@ai-sdk/google-vertex/anthropic":
		return VertexAnthropic, true
	case "@ai-sdk/amazon-bedrock":
		return Bedrock, true
	case "@jerome-benoit/sap-ai-provider-v2":
		return SAP, true
	}
	return "", false
}

// Vendor is a service that offers models.
type Vendor struct {
	ID       string
	Name     string
	Protocol Protocol
	Dialect  string   // as in wire.Endpoint
	URL      string   // empty if it depends on the account
	Keys     []string // variables that may hold the key, strongest first
	// URLVariable is the variable by which the vendor's own SDK sends the key in Keys elsewhere.
	URLVariable string
	// Keyless says that a request without a key may succeed.
	Keyless bool
	// AnyModel says that model names depend on the account, so that no list is complete.
	AnyModel bool
	// Like names a vendor whose entries describe models of the same name here.
	Like    string
	Default string // the model used when none is chosen
}

// Vendors returns the built-in vendors, in the order in which a key selects one.
func Vendors() iter.Seq[Vendor] { return slices.Values(vendors) }

// BuiltIn returns the built-in vendor with that id.
func BuiltIn(id string) (Vendor, bool) {
	i := slices.IndexFunc(vendors, func(v Vendor) bool { return v.ID == id })
	if i < 0 {
		return Vendor{}, false
	}
	return vendors[i], true
}

// Generic reports whether people set a key variable for purposes other than calling a model, so
// that its presence does not choose a vendor.
func Generic(variable string) bool {
	switch variable {
	case "HF_TOKEN", "GOOGLE_API_KEY", "AZURE_API_KEY", "SCALEWAY_API_KEY", "OLLAMA_API_KEY":
		return true
	}
	return false
}
