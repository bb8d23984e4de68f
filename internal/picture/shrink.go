package picture

import (
	"image"
	"image/draw"
)

// shrink makes each pixel the mean of the area that it covers. It holds two rows, where the scalers
// of x/image hold 32 bytes for each pixel of the new width by the old height.
func shrink(source image.Image, width, height int) *image.RGBA {
	const channels = 4
	bounds := source.Bounds()
	small, row := image.NewRGBA(image.Rect(0, 0, width, height)), image.NewRGBA(image.Rect(0, 0, bounds.Dx(), 1))
	// Rows are merged first, which is the cheaper step, so that columns are merged once for each new row.
	merged, drawn := make([]uint32, len(row.Pix)), -1
	area := uint64(bounds.Dx()) * uint64(bounds.Dy())
	for y := range height {
		clear(merged)
		for from := y * bounds.Dy() / height; from*height < (y+1)*bounds.Dy(); from++ {
			if from != drawn {
				draw.Draw(row, row.Rect, source, bounds.Min.Add(image.Pt(0, from)), draw.Src)
			}
			drawn = from
			share := uint32(overlap(from, y, bounds.Dy(), height))
			for i, value := range row.Pix[:len(merged)] {
				merged[i] += share * uint32(value)
			}
		}
		for x := range width {
			r, g, b, a := area/2, area/2, area/2, area/2
			for from := x * bounds.Dx() / width; from*width < (x+1)*bounds.Dx(); from++ {
				share, pixel := overlap(from, x, bounds.Dx(), width), (*[channels]uint32)(merged[from*channels:])
				r, g, b, a = r+share*uint64(pixel[0]), g+share*uint64(pixel[1]), b+share*uint64(pixel[2]), a+share*uint64(pixel[3])
			}
			*(*[channels]uint8)(small.Pix[y*small.Stride+x*channels:]) = [channels]uint8{uint8(r / area), uint8(g / area), uint8(b / area), uint8(a / area)}
		}
	}
	return small
}

// overlap returns how much of pixel from, of before, lies in pixel to, of after. A whole one is after.
func overlap(from, to, before, after int) uint64 {
	return uint64(min((from+1)*after, (to+1)*before) - max(from*after, to*before))
}
