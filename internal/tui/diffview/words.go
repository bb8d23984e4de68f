package diffview

import (
	"unicode"

	"kilogo/internal/tui/style"
)

// Comparing two lines takes the product of their word counts.
const maxWordPairs = 40_000

// stretch is the bytes from one offset up to another.
type stretch struct{ from, to int }

// markWords compares each of the first n lines that was removed with the one added in its place.
func markWords(lines []line, n int) {
	for i := 0; i < n; i++ {
		start := i
		for i < len(lines) && lines[i].kind == removed {
			i++
		}
		for old, current := start, i; old < min(i, n) && current < len(lines) && lines[current].kind == added; old, current = old+1, current+1 {
			lines[old].changed, lines[current].changed = changedWords(lines[old].text, lines[current].text)
		}
	}
}

func words(text string) (list []string) {
	start, inWord := 0, false
	for i, r := range text {
		letter := r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
		if i > 0 && (!letter || !inWord) && !unicode.IsMark(r) {
			list, start = append(list, text[start:i]), i
		}
		inWord = letter
	}
	return append(list, text[start:])
}

// changedWords returns what lies outside the longest common sequence of words. If that is most of
// the lines, they are different ones, and it returns nothing.
func changedWords(before, after string) (gone, come []stretch) {
	a, b := words(before), words(after)
	if len(a)*len(b) > maxWordPairs {
		return nil, nil
	}
	stride := len(b) + 1
	common := make([]int, (len(a)+1)*stride) // bytes that a[i:] and b[j:] share
	for i := len(a) - 1; i >= 0; i-- {
		for j := len(b) - 1; j >= 0; j-- {
			at := i*stride + j
			if common[at] = max(common[at+stride], common[at+1]); a[i] == b[j] {
				common[at] = common[at+stride+1] + len(a[i])
			}
		}
	}
	if common[0]*2 < min(len(before), len(after)) || common[0]*4 < max(len(before), len(after)) {
		return nil, nil
	}
	for i, j, x, y := 0, 0, 0, 0; i < len(a) || j < len(b); {
		switch {
		case i < len(a) && j < len(b) && a[i] == b[j]:
			i, j, x, y = i+1, j+1, x+len(a[i]), y+len(b[j])
		case j == len(b) || i < len(a) && common[(i+1)*stride+j] >= common[i*stride+j+1]:
			gone, i, x = extend(gone, x, len(a[i])), i+1, x+len(a[i])
		default:
			come, j, y = extend(come, y, len(b[j])), j+1, y+len(b[j])
		}
	}
	return gone, come
}

// extend adds a word to list, and joins it to the one before across a single space.
func extend(list []stretch, from, length int) []stretch {
	if last := len(list) - 1; last >= 0 && from-list[last].to <= 1 {
		list[last].to = from + length
		return list
	}
	return append(list, stretch{from, from + length})
}

// overlay puts whole on all of spans, and word on the changed stretches.
func overlay(spans []style.Span, changed []stretch, whole, word style.Style) (result []style.Span) {
	at := 0
	for _, span := range spans {
		for text := span.Text; text != ""; {
			for len(changed) > 0 && changed[0].to <= at {
				changed = changed[1:]
			}
			n, look := len(text), span.Style.With(whole)
			if len(changed) > 0 && at < changed[0].from {
				n = min(n, changed[0].from-at)
			} else if len(changed) > 0 {
				n, look = min(n, changed[0].to-at), look.With(word)
			}
			result, text, at = append(result, style.Span{Text: text[:n], Style: look}), text[n:], at+n
		}
	}
	return result
}
