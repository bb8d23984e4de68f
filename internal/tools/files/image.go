package files

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // these four formats are the ones that providers take
	_ "image/jpeg"
	_ "image/png"
	"io"

	_ "golang.org/x/image/webp"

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

// readImage shows a file that is not text, if it is an image.
func readImage(file io.Reader, size int64) (tool.Result, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxImageBytes))
	if err != nil {
		return tool.Result{}, err
	}
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return tool.Result{}, fmt.Errorf("it is a binary file of %d bytes, and no PNG, JPEG, GIF or WebP image; "+
			"inspect or convert it with a command such as file, xxd or pdftotext", size)
	}
	description := fmt.Sprintf("%s image, %dx%d, %d bytes", format, config.Width, config.Height, size)
	if size > maxImageBytes || max(config.Width, config.Height) > maxImageSide {
		return tool.Result{}, fmt.Errorf("%s: the limits are %d bytes and %d pixels a side; read a smaller copy",
			description, maxImageBytes, maxImageSide)
	}
	// Decoding finds a file that was cut short. It takes memory by the pixel, and the WebP decoder
	// lacks features that providers have.
	if format != "webp" && config.Width*config.Height <= maxCheckedPixels {
		if _, _, err := image.Decode(bytes.NewReader(data)); err != nil {
			return tool.Result{}, fmt.Errorf("%s: it is damaged (%w); make it again", description, err)
		}
	}
	return tool.Result{Text: description, Images: []llm.Image{{MIME: "image/" + format, Data: data}}}, nil
}
