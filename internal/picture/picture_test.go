package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func decoded(t *testing.T, data []byte) image.Image {
	t.Helper()
	source, err := decode(data)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func gray(source image.Image, x, y int) int {
	return int(color.GrayModel.Convert(source.At(x, y)).(color.Gray).Y)
}

func TestShrinkingKeepsTheMean(t *testing.T) {
	source := &image.Gray{Pix: []byte{0, 90, 255, 0, 90, 255}, Stride: 3, Rect: image.Rect(5, 5, 8, 7)}
	if small := shrink(source, 2, 1); !slices.Equal(small.Pix, []byte{30, 30, 30, 255, 200, 200, 200, 255}) {
		t.Errorf("got %v", small.Pix)
	}
}

func photo(turned byte) []byte {
	source := image.NewGray(image.Rect(0, 0, 80, 40))
	for i := range 20 * 40 {
		source.SetGray(i%40, i/40, color.Gray{255}) // the upper left quarter
	}
	note := "\xff\xe1\x00\x1eExif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(rune(turned)) + "\x00\x00"
	return slices.Insert(encode(source, true).Data, 2, []byte(note)...)
}

func TestAScaledPhotoIsUpright(t *testing.T) {
	for turned, bright := range map[byte]image.Point{1: {5, 2}, 2: {15, 2}, 3: {15, 7}, 4: {5, 7}, 5: {2, 5}, 6: {7, 5}, 7: {7, 15}, 8: {2, 15}} {
		fitted, note, err := Limits{Width: 20, Height: 20}.Fit(photo(turned))
		want := map[bool]string{true: "scaled from 80x40 to 20x10", false: "scaled from 40x80 to 10x20"}[turned < 5]
		if err != nil || note != want || fitted.MIME != "image/jpeg" || gray(decoded(t, fitted.Data), bright.X, bright.Y) < 200 {
			t.Errorf("orientation %d: %s, %q, %v", turned, fitted.MIME, note, err)
		}
	}
}

func TestTooManyBytesBecomeAJPEGOnWhite(t *testing.T) {
	source := image.NewNRGBA(image.Rect(0, 0, 200, 200))
	_, _ = rand.NewChaCha8([32]byte{}).Read(source.Pix[len(source.Pix)/2:])
	data := encode(source, false).Data
	fitted, note, err := Limits{Base64Bytes: 8000}.Fit(data)
	if err != nil || fitted.MIME != "image/jpeg" || len(fitted.Data) > 6000 || note == "" || gray(decoded(t, fitted.Data), 1, 1) < 250 {
		t.Errorf("got %s of %d bytes, %q, %v", fitted.MIME, len(fitted.Data), note, err)
	}
	if _, _, err := (Limits{Base64Bytes: 8}).Fit(data); err == nil || !strings.Contains(err.Error(), "max_base64_bytes") {
		t.Errorf("got %v", err)
	}
}

func TestAClaimOfGigapixelsIsRefused(t *testing.T) {
	data := encode(image.NewGray(image.Rect(0, 0, 1, 1)), false).Data
	binary.BigEndian.PutUint32(data[16:], 60_000)
	binary.BigEndian.PutUint32(data[20:], 60_000)
	binary.BigEndian.PutUint32(data[29:], crc32.ChecksumIEEE(data[12:29]))
	if _, _, err := (Limits{}).Fit(data); err == nil || !strings.Contains(err.Error(), "(60000x60000) is over") {
		t.Errorf("got %v", err)
	}
}

func FuzzFit(f *testing.F) {
	f.Add(photo(6))
	f.Add(encode(image.NewGray(image.Rect(0, 0, 30, 3)), false).Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if fitted, _, err := (Limits{Width: 9, Height: 7}).Fit(data); err == nil {
			if config, _, err := image.DecodeConfig(bytes.NewReader(fitted.Data)); err != nil || config.Width > 9 || config.Height > 7 {
				t.Errorf("got %+v, %v", config, err)
			}
		}
	})
}

func BenchmarkPhoto(b *testing.B) {
	data := encode(image.NewYCbCr(image.Rect(0, 0, 4000, 3000), image.YCbCrSubsampleRatio420), true).Data
	for b.Loop() {
		if _, note, err := (Limits{}).Fit(data); err != nil || note == "" {
			b.Fatal(note, err)
		}
	}
}
