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
	narrow, sums := make([]uint64, width*channels), make([]uint64, width*channels)
	area := uint64(bounds.Dx()) * uint64(bounds.Dy())
	for y := range height {
		clear(sums)
		for from := y * bounds.Dy() / height; from*height < (y+1)*bounds.Dy(); from++ {
			draw.Draw(row, row.Rect, source, bounds.Min.Add(image.Pt(0, from)), draw.Src)
			clear(narrow)
			for x := range bounds.Dx() {
				to := x * width / bounds.Dx()
				share := overlap(x, to, bounds.Dx(), width)
				for c, value := range row.Pix[x*channels : (x+1)*channels] {
					if narrow[to*channels+c] += share * uint64(value); share < uint64(width) {
						narrow[(to+1)*channels+c] += (uint64(width) - share) * uint64(value)
					}
				}
			}
			share := overlap(from, y, bounds.Dy(), height)
			for i, value := range narrow {
				sums[i] += share * value
			}
		}
		for i, sum := range sums {
			small.Pix[y*small.Stride+i] = uint8((sum + area/2) / area)
		}
	}
	return small
}

// overlap returns how much of pixel from, of before, lies in pixel to, of after. A whole one is after.
func overlap(from, to, before, after int) uint64 {
	return uint64(min((from+1)*after, (to+1)*before) - max(from*after, to*before))
}
