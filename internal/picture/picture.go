// Package picture makes an image fit what providers accept.
package picture

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	_ "image/gif" // with the next three, the formats that providers take
	"image/jpeg"
	"image/png"
	"sync"

	_ "golang.org/x/image/webp" // likewise

	"kilogo/internal/llm"
)

// An image that a provider rejects would stay in the history and fail every later request. These
// are the limits of the strictest; the usual side is its limit once a request has many images.
const (
	mostBase64Bytes     = 5 << 20
	mostSide, usualSide = 8000, 2000
)

const (
	// MaxBytes is the size of the largest file that is read.
	MaxBytes  = 64 << 20
	maxPixels = 64 << 20
)

// ErrNotImage is the error for content in none of the formats.
var ErrNotImage = errors.New("no PNG, JPEG, GIF or WebP image")

// decoding lets one image at a time take memory by the pixel.
var decoding sync.Mutex

// Limits bound an image. The zero value holds the defaults.
type Limits struct {
	Width, Height, Base64Bytes int
	Refuse                     bool // what is over them, instead of scaling it
}

// Fit returns data as an image that providers will accept. If it had to be scaled, note says so.
func (l Limits) Fit(data []byte) (fitted llm.Image, note string, err error) {
	data = withoutDamagedNotes(data)
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || config.Width == 0 || config.Height == 0 {
		return llm.Image{}, "", ErrNotImage
	}
	width, height := min(cmp.Or(l.Width, usualSide), mostSide), min(cmp.Or(l.Height, usualSide), mostSide)
	size := min(cmp.Or(l.Base64Bytes, mostBase64Bytes), mostBase64Bytes) / 4 * 3
	fits := len(data) <= size && config.Width <= width && config.Height <= height
	if !fits && l.Refuse {
		return llm.Image{}, "", fmt.Errorf("the image (%dx%d) is over %d bytes or %dx%d pixels, and attachment.image.auto_resize is off; use a smaller copy",
			config.Width, config.Height, size, width, height)
	}
	fitted = llm.Image{MIME: "image/" + format, Data: data}
	if fits && format == "webp" { // its decoder lacks features that providers have
		return fitted, "", nil
	}
	decoding.Lock()
	defer decoding.Unlock()
	source, err := decode(data) // this also finds a file that was cut short
	if fits || err != nil {
		return fitted, "", err
	}
	turn, whole := orientation(data), source.Bounds().Size()
	upright := turn.size(whole)
	for factor := min(1, float64(width)/float64(upright.X), float64(height)/float64(upright.Y)); ; factor *= 0.75 {
		small := turn.apply(shrink(source, max(int(float64(whole.X)*factor+0.5), 1), max(int(float64(whole.Y)*factor+0.5), 1)))
		// PNG keeps the text of a screenshot sharp.
		if fitted = encode(small, format == "jpeg"); len(fitted.Data) > size && format != "jpeg" {
			fitted = encode(small, true)
		}
		if now := small.Bounds().Size(); len(fitted.Data) <= size {
			if now != upright {
				note = fmt.Sprintf("scaled from %dx%d to %dx%d", upright.X, upright.Y, now.X, now.Y)
			}
			return fitted, note, nil
		} else if now.X*now.Y == 1 {
			return llm.Image{}, "", errors.New("no image fits attachment.image.max_base64_bytes; raise it")
		}
	}
}

// Convert returns an image as "image/png" or "image/jpeg", unchanged if that is what it is.
func Convert(data []byte, mime string) ([]byte, error) {
	decoding.Lock()
	defer decoding.Unlock()
	source, err := decode(data)
	if _, format, _ := image.DecodeConfig(bytes.NewReader(data)); err != nil || "image/"+format == mime {
		return data, err
	}
	return encode(source, mime == "image/jpeg").Data, nil
}

func decode(data []byte) (image.Image, error) {
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, ErrNotImage
	}
	if len(data) > MaxBytes || max(config.Width, config.Height) > 1<<16 || config.Width*config.Height > maxPixels {
		return nil, fmt.Errorf("the image (%dx%d) is over %d MiB, %d megapixels or 65536 pixels a side; use a smaller copy",
			config.Width, config.Height, MaxBytes>>20, maxPixels>>20)
	}
	source, _, err := image.Decode(bytes.NewReader(data))
	if err == nil && source.Bounds().Empty() {
		err = errors.New("it has no pixels")
	}
	if err != nil {
		return nil, fmt.Errorf("the image is damaged, or of a kind that cannot be scaled (%w); make it again", err)
	}
	return source, nil
}

func encode(source image.Image, lossy bool) llm.Image {
	var data bytes.Buffer // the encoders fail only on a size that decode has refused
	if !lossy {
		_ = png.Encode(&data, source)
		return llm.Image{MIME: "image/png", Data: data.Bytes()}
	}
	// JPEG would turn what is transparent black.
	page := image.NewRGBA(source.Bounds())
	draw.Draw(page, page.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
	draw.Draw(page, page.Rect, source, page.Rect.Min, draw.Over)
	_ = jpeg.Encode(&data, page, &jpeg.Options{Quality: 85})
	return llm.Image{MIME: "image/jpeg", Data: data.Bytes()}
}

// withoutDamagedNotes drops a PNG's optional chunks whose checksum is wrong, as viewers do.
func withoutDamagedNotes(data []byte) []byte {
	const signature, framing, optional = "\x89PNG\r\n\x1a\n", 12, 0x20
	rest, isPNG := bytes.CutPrefix(data, []byte(signature))
	if !isPNG || len(data) > MaxBytes {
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
