package index

import "slices"

// Reciprocal rank fusion: a place in either ranking is worth 1/(fusionOffset + place).
const fusionOffset = 5

// nearChunk is a chunk whose vector is near the question's.
type nearChunk struct {
	path, digest uint32
	cosine       float32
}

// byMeaning returns those of the near chunks that the index still has, best first.
func (x *Index) byMeaning(near []nearChunk, inScope func(path string) bool) []candidate {
	byPath := map[uint32][]nearChunk{}
	for _, n := range near {
		byPath[n.path] = append(byPath[n.path], n)
	}
	var found []candidate
	for path, e := range x.files {
		for _, n := range byPath[pathKey(path)] {
			file := e.get()
			for i := file.First; i < file.First+file.Chunks && inScope(path); i++ {
				if e.part.Chunk(i).Digest == n.digest {
					// Cosines lie closer together than scores of words, so a file's weight counts half.
					found = append(found, candidate{e, i, n.cosine * (usualWeight + float32(file.Weight)) / (2 * usualWeight)})
					break
				}
			}
		}
	}
	slices.SortFunc(found, byScore)
	return found
}

// fuse merges two rankings. Files are ranked first, since two rankings often agree on a file and
// not on its chunk.
func fuse(byWords, byMeaning []candidate) []candidate {
	files, chunks := map[entry]float32{}, map[entry]map[uint32]float32{}
	for _, ranking := range [][]candidate{byWords, byMeaning} {
		seen := map[entry]bool{}
		for place, c := range ranking {
			if !seen[c.entry] {
				files[c.entry] += 1 / (fusionOffset + float32(len(seen)))
				seen[c.entry] = true
			}
			if chunks[c.entry] == nil {
				chunks[c.entry] = map[uint32]float32{}
			}
			chunks[c.entry][c.chunk] += 1 / (fusionOffset + float32(place))
		}
	}
	var fused []candidate
	for e, score := range files {
		var own []candidate
		for chunk, worth := range chunks[e] {
			own = append(own, candidate{e, chunk, worth})
		}
		slices.SortFunc(own, byScore)
		for i, c := range own {
			// Ranks are spread wider than scores of words, so further chunks must fall faster.
			fused = append(fused, candidate{e, c.chunk, score / float32(1+3*i)})
		}
	}
	slices.SortFunc(fused, byScore)
	return fused
}
