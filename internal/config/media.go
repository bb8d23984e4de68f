package config

// Attachment says how files are sent to a model.
type Attachment struct {
	Image ImageLimits `json:"image" project:"each" doc:"Limits of an image that is read or attached."`
}

// ImageLimits bounds an image. Zero values are not set.
type ImageLimits struct {
	AutoResize     *bool `json:"auto_resize" project:"true" doc:"Whether an image over the limits is scaled down, which is the default, or refused."`
	MaxWidth       int   `json:"max_width" zero:"refused" project:"free" doc:"Pixels; default 2000, at most 8000."`
	MaxHeight      int   `json:"max_height" zero:"refused" project:"free" doc:"Pixels; default 2000, at most 8000."`
	MaxBase64Bytes int   `json:"max_base64_bytes" zero:"refused" project:"lower" doc:"Size in base64; by default and at most 5 MiB."`
}
