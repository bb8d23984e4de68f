package files

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // these four formats are the ones that providers take
	_ "image/jpeg"
	_ "image/png"
	"io"

	_ "golang.org/x/image/webp" // likewise

	"kilogo/internal/llm"
	"kilogo/internal/tool"
)

// An image that a provider rejects would stay in the history and fail every later request. These
// are the limits of the strictest: 5 MiB in base64, and 8000 pixels a side.
const (
	maxImageBytes = 5 << 20 / 4 * 3
	maxImageSide  = 8000
)

const maxCheckedPixels = 16 << 20

// ErrNotImage is Image's error for content in none of its formats.
var ErrNotImage = errors.New("no PNG, JPEG, GIF or WebP image")

// Image returns data as an image, if providers will accept it.
func Image(data []byte) (llm.Image, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return llm.Image{}, ErrNotImage
	}
	if len(data) > maxImageBytes || max(config.Width, config.Height) > maxImageSide {
		return llm.Image{}, fmt.Errorf("the image (%dx%d) is over %d bytes or %d pixels a side; use a smaller copy",
			config.Width, config.Height, maxImageBytes, maxImageSide)
	}
	// Decoding finds a file that was cut short. It takes memory by the pixel, and the WebP decoder
	// lacks features that providers have.
	if format != "webp" && config.Width*config.Height <= maxCheckedPixels {
		if _, _, err := image.Decode(bytes.NewReader(data)); err != nil {
			return llm.Image{}, fmt.Errorf("the image is damaged (%w); make it again", err)
		}
	}
	return llm.Image{MIME: "image/" + format, Data: data}, nil
}

// readImage shows a file that is not text, if it is an image.
func readImage(file io.Reader, size int64) (tool.Result, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxImageBytes+1))
	if err != nil {
		return tool.Result{}, err
	}
	picture, err := Image(data)
	if errors.Is(err, ErrNotImage) {
		err = fmt.Errorf("it is a binary file of %d bytes, and %w; inspect or convert it with a command such as "+
			"file, xxd or pdftotext", size, err)
	}
	return tool.Result{Text: fmt.Sprintf("%s, %d bytes", picture.MIME, size), Images: []llm.Image{picture}}, err
}
