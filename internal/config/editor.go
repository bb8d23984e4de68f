package config

// Autocomplete sends what the user types to a model, so no project can switch it on or redirect it.
type Autocomplete struct {
	Model string `json:"model" project:"never" doc:"The model for autocomplete, as provider/model. Without one, it is off."`
}

// CommitMessage is Kilo's setting of that name.
type CommitMessage struct {
	Prompt string `json:"prompt" project:"free" doc:"Rules for commit messages, which outrank the style of recent ones."`
}
