package index

import (
	"context"
	"errors"
	"path"
	"strings"

	"kilogo/internal/clip"
	"kilogo/internal/index/outline"
	"kilogo/internal/index/segment"
	"kilogo/internal/index/words"
)

// analyst turns files into chunks and terms, one at a time.
type analyst struct {
	parser   outline.Parser
	words    words.Analyzer
	counts   map[words.Term]segment.Count
	postings []segment.Posting
	previous words.Term // the word before
}

// decode returns the text of a file with plain line endings, or "" if it is binary.
func decode(content []byte) string {
	text, _ := clip.Text(content)
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// add adds a file to builder, unless ctx ends. One that is not code or prose gets no chunks, and
// so is not read again until it changes.
func (a *analyst) add(ctx context.Context, builder *segment.Builder, from listed, content []byte) {
	text := decode(content)
	file := segment.File{Path: from.path, Stamp: from.stamp, Digest: words.Hash(text), Weight: weigh(from.path, text)}
	lines := strings.Split(text, "\n")
	if text == "" || !isProse(from.path) && minified(text, len(lines)) {
		builder.Add(file, nil, nil)
		return
	}
	definitions, err := a.parser.Definitions(ctx, from.path, text)
	if ctx.Err() != nil {
		return
	}
	file.Unparsed, file.Symbols = err != nil && !errors.Is(err, outline.ErrNoParser), encodeSymbols(definitions)
	a.postings = a.postings[:0]
	var chunks []segment.Chunk
	prose := proseFinder{always: isProse(from.path)}
	for i, chunk := range outline.Chunks(lines, definitions) {
		a.counts = make(map[words.Term]segment.Count, 64)
		a.previous = 0
		size, digest := 0, uint64(0)
		for _, line := range lines[chunk.Start-1 : chunk.End] {
			code, comment := prose.split(line)
			size += a.count(code, false) + a.count(comment, true)
			digest = mix(digest, words.Hash(line))
		}
		for _, name := range chunk.Names {
			a.flag(name, segment.InName)
		}
		if i == 0 {
			a.flag(strings.TrimSuffix(from.path, path.Ext(from.path)), segment.InPath)
		}
		for term, count := range a.counts {
			a.postings = append(a.postings, segment.Posting{Term: term, Chunk: uint32(i), Count: count})
		}
		chunks = append(chunks, segment.Chunk{Start: uint32(chunk.Start), End: uint32(chunk.End), Size: uint32(size), Digest: uint32(digest >> 32)})
	}
	builder.Add(file, chunks, a.postings)
}

// count counts the terms of text, and returns how many there were.
func (a *analyst) count(text string, prose bool) (total int) {
	for identifier := range words.Identifiers(text) {
		terms := a.words.Terms(identifier)
		if !prose {
			a.previous = 0
		}
		for i, term := range terms {
			a.counts[term] = a.counts[term].Plus(prose)
			if i == 0 && len(terms) > 1 {
				continue // the whole identifier
			}
			if total++; a.previous != 0 {
				pair := words.Pair(a.previous, term)
				a.counts[pair] = a.counts[pair].Plus(prose)
			}
			a.previous = term
		}
	}
	return total
}

func (a *analyst) flag(text string, flag segment.Count) {
	for identifier := range words.Identifiers(text) {
		for _, term := range a.words.Terms(identifier) {
			a.counts[term] |= flag
		}
	}
}

// proseFinder tells comments from code by the marks that most languages share. A mistake only
// gives a word another weight.
type proseFinder struct {
	always bool
	closer string // what ends the block that the last line was in
}

func (p *proseFinder) split(line string) (code, prose string) {
	line = strings.TrimLeft(line, " \t")
	if p.always {
		return "", line
	}
	rest := line
	if p.closer == "" && strings.HasPrefix(line, "/*") {
		p.closer = "*/"
	} else if p.closer == "" && strings.HasPrefix(line, `"""`) {
		p.closer, rest = `"""`, line[len(`"""`):]
	}
	if p.closer != "" {
		if strings.Contains(rest, p.closer) {
			p.closer = ""
		}
		return "", line
	}
	if strings.HasPrefix(line, "//") || strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "-- ") {
		return "", line
	}
	code, prose, found := strings.Cut(line, " // ")
	if !found {
		code, prose, _ = strings.Cut(line, " # ")
	}
	return code, prose
}
