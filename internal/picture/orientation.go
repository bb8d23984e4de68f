package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

// turn is how a camera says that its photo is to be shown, from 1 to 8. Encoding anew drops that note.
type turn uint16

func orientation(jpeg []byte) turn {
	const exif, tag, entryBytes = 0xe1, 0x112, 12
	rest, _ := bytes.CutPrefix(jpeg, []byte("\xff\xd8"))
	for len(rest) > 4 && rest[0] == 0xff {
		end := min(2+max(int(binary.BigEndian.Uint16(rest[2:])), 2), len(rest))
		tiff, found := bytes.CutPrefix(rest[4:end], []byte("Exif\x00\x00"))
		if found && rest[1] == exif && len(tiff) >= 8 {
			order := binary.ByteOrder(binary.BigEndian)
			if tiff[0] == 'I' {
				order = binary.LittleEndian
			}
			entries := tiff[min(uint64(order.Uint32(tiff[4:]))+2, uint64(len(tiff))):]
			for ; len(entries) >= entryBytes; entries = entries[entryBytes:] {
				if value := order.Uint16(entries[8:]); order.Uint16(entries) == tag && value >= 1 && value <= 8 {
					return turn(value)
				}
			}
		}
		rest = rest[end:]
	}
	return 1
}

func (t turn) size(stored image.Point) image.Point {
	if t >= 5 {
		return image.Pt(stored.Y, stored.X)
	}
	return stored
}

func (t turn) apply(stored *image.RGBA) *image.RGBA {
	if t == 1 {
		return stored
	}
	shown := image.NewRGBA(image.Rectangle{Max: t.size(stored.Rect.Max)})
	for y := range stored.Rect.Dy() {
		for x := range stored.Rect.Dx() {
			to := t.size(image.Pt(x, y))
			if t == 2 || t == 3 || t == 6 || t == 7 {
				to.X = shown.Rect.Dx() - 1 - to.X
			}
			if t == 3 || t == 4 || t == 7 || t == 8 {
				to.Y = shown.Rect.Dy() - 1 - to.Y
			}
			shown.SetRGBA(to.X, to.Y, stored.RGBAAt(x, y))
		}
	}
	return shown
}
