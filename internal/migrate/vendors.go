package migrate

// vendor says which fields of a Kilo 5 profile hold its provider's key, model and address.
type vendor struct {
	kilo5, id       string
	key, model, url string // model is apiModelId if empty
	path            string // what kilogo's base URL has after Kilo 5's
}

const compatible = "openai-compatible"

var vendors = []vendor{
	{kilo5: "anthropic", id: "anthropic", key: "apiKey", url: "anthropicBaseUrl", path: "/v1"},
	{kilo5: "openai-native", id: "openai", key: "openAiNativeApiKey", url: "openAiNativeBaseUrl", path: "/v1"},
	{kilo5: "openai", id: compatible, key: "openAiApiKey", model: "openAiModelId", url: "openAiBaseUrl"},
	{kilo5: "gemini", id: "google", key: "geminiApiKey", url: "googleGeminiBaseUrl", path: "/v1beta"},
	{kilo5: "bedrock", id: "amazon-bedrock", key: "awsApiKey"},
	{kilo5: "vertex", id: "google-vertex"},
	{kilo5: "kilocode", id: "kilo", key: "kilocodeToken", model: "kilocodeModel"},
	{kilo5: "openrouter", id: "openrouter", key: "openRouterApiKey", model: "openRouterModelId", url: "openRouterBaseUrl"},
	{kilo5: "ollama", id: "ollama", key: "ollamaApiKey", model: "ollamaModelId", url: "ollamaBaseUrl", path: "/v1"},
	{kilo5: "lmstudio", id: "lmstudio", model: "lmStudioModelId", url: "lmStudioBaseUrl", path: "/v1"},
	{kilo5: "cerebras", id: "cerebras", key: "cerebrasApiKey"},
	{kilo5: "deepseek", id: "deepseek", key: "deepSeekApiKey", url: "deepSeekBaseUrl"},
	{kilo5: "doubao", id: "volcengine", key: "doubaoApiKey", url: "doubaoBaseUrl"},
	{kilo5: "moonshot", id: "moonshotai", key: "moonshotApiKey", url: "moonshotBaseUrl"},
	{kilo5: "mistral", id: "mistral", key: "mistralApiKey"},
	{kilo5: "minimax", id: "minimax", key: "minimaxApiKey"},
	{kilo5: "requesty", id: "requesty", key: "requestyApiKey", model: "requestyModelId", url: "requestyBaseUrl"},
	{kilo5: "xai", id: "xai", key: "xaiApiKey"},
	{kilo5: "groq", id: "groq", key: "groqApiKey"},
	{kilo5: "chutes", id: "chutes", key: "chutesApiKey"},
	{kilo5: "deepinfra", id: "deepinfra", key: "deepInfraApiKey", model: "deepInfraModelId", url: "deepInfraBaseUrl"},
	{kilo5: "synthetic", id: "synthetic", key: "syntheticApiKey"},
	{kilo5: "ovhcloud", id: "ovhcloud", key: "ovhCloudAiEndpointsApiKey", model: "ovhCloudAiEndpointsModelId", url: "ovhCloudAiEndpointsBaseUrl"},
	{kilo5: "inception", id: "inception", key: "inceptionLabsApiKey", model: "inceptionLabsModelId", url: "inceptionLabsBaseUrl"},
	{kilo5: "huggingface", id: "huggingface", key: "huggingFaceApiKey", model: "huggingFaceModelId"},
	{kilo5: "zai", id: "zai-coding-plan", key: "zaiApiKey"},
	{kilo5: "fireworks", id: "fireworks-ai", key: "fireworksApiKey"},
	{kilo5: "io-intelligence", id: "io-net", key: "ioIntelligenceApiKey", model: "ioIntelligenceModelId"},
	{kilo5: "vercel-ai-gateway", id: "vercel", key: "vercelAiGatewayApiKey", model: "vercelAiGatewayModelId"},
	{kilo5: "baseten", id: "baseten", key: "basetenApiKey"},
	{kilo5: "sap-ai-core", id: "sap-ai-core", key: "sapAiCoreServiceKey", model: "sapAiCoreModelId"},
	{kilo5: "glama", id: "glama", key: "glamaApiKey", model: "glamaModelId"},
	{kilo5: "unbound", id: "unbound", key: "unboundApiKey", model: "unboundModelId"},
	{kilo5: "litellm", id: "litellm", key: "litellmApiKey", model: "litellmModelId", url: "litellmBaseUrl"},
	{kilo5: "sambanova", id: "sambanova", key: "sambaNovaApiKey"},
	{kilo5: "featherless", id: "featherless", key: "featherlessApiKey"},
	{kilo5: "corethink", id: "corethink", key: "corethinkApiKey"},
}

// vendorOptions lists a provider, a field of its profiles, and the option that takes the field's value.
var vendorOptions = [][3]string{
	{"bedrock", "awsRegion", "region"}, {"bedrock", "awsProfile", "profile"},
	{"kilocode", "kilocodeOrganizationId", "kilocodeOrganizationId"},
	{"vertex", "vertexProjectId", "project"}, {"vertex", "vertexRegion", "location"},
	{"sap-ai-core", "sapAiCoreResourceGroup", "resourceGroup"}, {"sap-ai-core", "sapAiCoreDeploymentId", "deploymentId"},
}
