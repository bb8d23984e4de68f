package index

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"kilogo/internal/index/segment"
	"kilogo/internal/index/words"
)

// A chunk's score is BM25 of the chunk, plus BM25 of its file, plus the rarity of the words that
// its path has.
const (
	saturation   = 1.2  // BM25's k1
	lengthEffect = 0.75 // and its b
	codeWorth    = 0.6  // of a word in code, where one in a comment is worth 1
	nameWorth    = 2    // on top, for a word in a definition's name
	fileShare    = 1.5
	pathShare    = 0.8
)

// ranking scores the chunks and files of all parts, which it numbers through.
type ranking struct {
	parts                 []*part
	firstChunk, firstFile []uint32 // by part
	chunks, files         tally
	paths                 tally
	found                 []occurrence // of the term at hand
}

// tally adds up the scores of concepts, each of which counts with its best spelling.
type tally struct {
	count, meanSize float32
	total, best     []float32
	touched         []uint32
}

func (t *tally) offer(i uint32, score float32) {
	if t.best[i] == 0 {
		t.touched = append(t.touched, i)
	}
	t.best[i] = max(t.best[i], score)
}

func (t *tally) settle() {
	for _, i := range t.touched {
		t.total[i], t.best[i] = t.total[i]+t.best[i], 0
	}
	t.touched = t.touched[:0]
}

func (t *tally) strength(frequency, size float32) float32 {
	return frequency * (saturation + 1) / (frequency + saturation*(1-lengthEffect+lengthEffect*size/t.meanSize))
}

// occurrence is a term in a live chunk.
type occurrence struct {
	chunk, file         uint32
	chunkSize, fileSize float32
	count               segment.Count
}

func newRanking(parts []*part) *ranking {
	r := &ranking{parts: parts}
	var chunks, files uint32
	size := 1
	for _, p := range parts {
		r.firstChunk, r.firstFile = append(r.firstChunk, chunks), append(r.firstFile, files)
		chunks, files = chunks+uint32(p.Chunks()), files+uint32(len(p.Files))
		for i := range p.Files {
			if file := &p.Files[i]; p.live[i] && file.Chunks > 0 {
				r.files.count++
				r.chunks.count += float32(file.Chunks)
				size += int(file.Size)
			}
		}
	}
	r.chunks.meanSize, r.files.meanSize = float32(size)/r.chunks.count, float32(size)/r.files.count
	r.chunks.total, r.chunks.best = make([]float32, chunks), make([]float32, chunks)
	r.files.total, r.files.best = make([]float32, files), make([]float32, files)
	r.paths.total, r.paths.best = make([]float32, files), make([]float32, files)
	return r
}

func (r *ranking) add(concept words.Concept) {
	for _, spelling := range concept {
		r.find(spelling.Term)
		r.score(spelling.Weight)
	}
	r.chunks.settle()
	r.files.settle()
	r.paths.settle()
}

// find collects a term's occurrences.
func (r *ranking) find(term words.Term) {
	r.found = r.found[:0]
	for n, p := range r.parts {
		for i, count := range p.Postings(term) {
			chunk := p.Chunk(i)
			if !p.live[chunk.File] {
				continue
			}
			file := r.firstFile[n] + chunk.File
			r.found = append(r.found, occurrence{r.firstChunk[n] + i, file, float32(chunk.Size), float32(p.Files[chunk.File].Size), count})
		}
	}
}

func (r *ranking) score(weight float32) {
	having := float64(len(r.found)) + 0.5
	rarity := weight * float32(math.Log(1+(float64(r.chunks.count)+1-having)/having))
	var inFile float32
	for i, o := range r.found {
		frequency := float32(o.count.Prose()) + codeWorth*float32(o.count.Code())
		if o.count&segment.InName != 0 {
			frequency += nameWorth
		}
		if o.count&segment.InPath != 0 {
			r.paths.offer(o.file, rarity)
		}
		if frequency > 0 {
			r.chunks.offer(o.chunk, rarity*r.chunks.strength(frequency, o.chunkSize))
		}
		if inFile += frequency; inFile > 0 && (i+1 == len(r.found) || r.found[i+1].file != o.file) {
			r.files.offer(o.file, rarity*r.files.strength(inFile, o.fileSize))
			inFile = 0
		}
	}
}

// candidate is a chunk that may become a hit.
type candidate struct {
	entry
	chunk uint32
	score float32
}

func byScore(a, b candidate) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Or(strings.Compare(a.get().Path, b.get().Path), cmp.Compare(a.chunk, b.chunk))
}

// best returns the best chunks of the files that are in scope, best first.
func (r *ranking) best(limit int, inScope func(path string) bool) []candidate {
	var best, own []candidate
	var floor float32
	for n, p := range r.parts {
		for i := range p.Files {
			file, number := &p.Files[i], r.firstFile[n]+uint32(i)
			shared := fileShare*r.files.total[number] + pathShare*r.paths.total[number]
			if shared == 0 || !inScope(file.Path) {
				continue
			}
			own = own[:0]
			for chunk := file.First; chunk < file.First+file.Chunks; chunk++ {
				matched := r.chunks.total[r.firstChunk[n]+chunk]
				score := (matched + shared) * float32(file.Weight) / usualWeight
				// A file that only its path matches is shown by its start.
				if score >= floor && (matched > 0 || chunk == file.First && r.files.total[number] == 0) {
					own = append(own, candidate{entry{p, i}, chunk, score})
				}
			}
			if best = append(best, diversify(own)...); len(best) > 4*limit {
				slices.SortFunc(best, byScore)
				best, floor = best[:limit], best[limit-1].score
			}
		}
	}
	slices.SortFunc(best, byScore)
	return best[:min(limit, len(best))]
}

// diversify sorts one file's chunks and lowers the scores of all but the best, so that one file
// fills the results only if no other comes near.
func diversify(chunks []candidate) []candidate {
	slices.SortFunc(chunks, byScore)
	for i := range chunks {
		chunks[i].score /= 1 + 0.6*float32(i)
	}
	return chunks
}
