package api

import "context"

// Scribe turns speech into text, through the service that the user has configured.
type Scribe interface {
	// Transcribe fails unless Project.Dictation is set.
	Transcribe(ctx context.Context, speech Speech) (Transcription, error)
}

// Speech is a recording, in the form of Kilo's request.
type Speech struct {
	Model       string   `json:"model,omitempty" desc:"Default: experimental.speech_to_text_model"`
	Audio       Audio    `json:"input_audio"`
	Language    string   `json:"language,omitempty" desc:"Such as en; default: experimental.speech_to_text_language"`
	Prompt      string   `json:"prompt,omitempty" desc:"Words to expect"`
	Temperature *float64 `json:"temperature,omitempty"`
}

// Audio is a sound file.
type Audio struct {
	Data   []byte `json:"data"`
	Format string `json:"format" desc:"The usual ending of its name, such as wav"`
}

// Transcription is what was said, on one line.
type Transcription struct {
	Text string `json:"text"`
}
