package config

// Telemetry says where usage counts go. No project can set it, trusted or not.
type Telemetry struct {
	Enabled bool   `json:"enabled" doc:"Whether usage counts are sent."`
	Host    string `json:"host" doc:"The URL of a PostHog-compatible server. There is no default."`
	APIKey  string `json:"api_key" doc:"The key of the PostHog project."`
}
