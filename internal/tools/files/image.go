package files

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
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
	data = withoutDamagedNotes(data)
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

// withoutDamagedNotes drops a PNG's optional chunks whose checksum is wrong, as viewers do.
func withoutDamagedNotes(data []byte) []byte {
	const signature, framing, optional = "\x89PNG\r\n\x1a\n", 12, 0x20
	rest, isPNG := bytes.CutPrefix(data, []byte(signature))
	if !isPNG || len(data) > maxImageBytes {
		return data
	}
	kept := []byte(signature)
	for len(rest) >= framing && uint64(binary.BigEndian.Uint32(rest)) <= uint64(len(rest)-framing) {
		end := framing + int(binary.BigEndian.Uint32(rest))
		if rest[4]&optional == 0 || crc32.ChecksumIEEE(rest[4:end-4]) == binary.BigEndian.Uint32(rest[end-4:]) {
			kept = append(kept, rest[:end]...)
		}
		rest = rest[end:]
	}
	return append(kept, rest...)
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
