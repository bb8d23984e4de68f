package search

import (
	"encoding/binary"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/wasilibs/go-re2"
)

// wide is a pattern for text that is not ASCII. To ripgrep, and to a user, \w, \d, \s and \b mean
// letters, digits and spaces of any script. To RE2 they do not, and it cannot express such a \b.
type wide struct {
	program *syntax.Prog
	// rough finds all lines that match, and some more. It is nil if the pattern is too large for that.
	rough func() *re2.Regexp
}

// newWide returns nil if the pattern means the same either way.
func newWide(pattern string, flags syntax.Flags) (*wide, error) {
	widened, differs := widenClasses(pattern)
	if !differs {
		return nil, nil
	}
	tree, err := parse(widened, flags)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	return &wide{program, sync.OnceValue(func() *re2.Regexp {
		dropBoundaries(tree)
		if len(program.Inst) > maxRoughSize {
			return nil
		}
		rough, _ := compileForLines(tree)
		return rough
	})}, err
}

// maxRoughSize keeps RE2 within its memory, where each \w takes over a thousand instructions.
const maxRoughSize = 64

func dropBoundaries(re *syntax.Regexp) {
	if re.Op == syntax.OpWordBoundary || re.Op == syntax.OpNoWordBoundary {
		re.Op = syntax.OpEmptyMatch
	}
	for _, sub := range re.Sub {
		dropBoundaries(sub)
	}
}

func isWord(r rune) bool {
	return unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc)
}

// widenClasses rewrites a valid pattern, since once it is parsed \w cannot be told from [0-9A-Z_a-z].
func widenClasses(pattern string) (widened string, differs bool) {
	members := map[byte]string{'w': `\pL\pM\p{Nd}\p{Nl}\p{Pc}`, 'd': `\p{Nd}`, 's': `\t-\r\x{85}\pZ`}
	var out strings.Builder
	for inClass, rest := false, pattern; rest != ""; {
		size := 1
		switch {
		case strings.HasPrefix(rest, `\Q`):
			quoted, _, _ := strings.Cut(rest, `\E`)
			size = len(quoted)
		case rest[0] == '\\' && len(rest) > 1:
			size, differs = 2, differs || strings.IndexByte("wWdDsSbB", rest[1]) >= 0
			if class := members[rest[1]|0x20]; class != "" {
				if rest[1] < 'a' {
					class = complement(class)
				}
				if !inClass {
					class = "[" + class + "]"
				}
				out.WriteString(class)
				rest = rest[size:]
				continue
			}
		case inClass && strings.HasPrefix(rest, "[:") && strings.Contains(rest, ":]"):
			size = strings.Index(rest, ":]") + 2
		case inClass:
			inClass = rest[0] != ']'
		case rest[0] == '[': // a ] that comes first is a member
			inClass, size = true, len(rest)-len(strings.TrimPrefix(strings.TrimPrefix(rest[1:], "^"), "]"))
		}
		out.WriteString(rest[:size])
		rest = rest[size:]
	}
	return out.String(), differs
}

func complement(members string) string {
	class, _ := syntax.Parse("[^"+members+"]", syntax.Perl) // the members are our own
	var ranges strings.Builder
	for bounds := range slices.Chunk(class.Rune, 2) {
		fmt.Fprintf(&ranges, `\x{%x}-\x{%x}`, bounds[0], bounds[1])
	}
	return ranges.String()
}

func isASCII(text []byte) bool {
	var seen uint64
	for ; len(text) >= 32; text = text[32:] {
		word := binary.LittleEndian.Uint64
		if (word(text)|word(text[8:])|word(text[16:])|word(text[24:]))&0x8080808080808080 != 0 {
			return false
		}
	}
	for _, b := range text {
		seen |= uint64(b)
	}
	return seen < utf8.RuneSelf
}

// find returns where the first match in a line ends, or -1. It runs all of the program's threads in
// step, so its time is linear.
func (w *wide) find(line []byte) int {
	instructions := w.program.Inst
	visited := make([]int, len(instructions)) // one more than the offset at which each last was
	var threads, advanced []uint32
	for at, wordBefore := 0, false; ; {
		r, size := utf8.DecodeRune(line[at:])
		holds := syntax.EmptyNoWordBoundary
		word := isWord(r)
		if word != wordBefore {
			holds = syntax.EmptyWordBoundary
		}
		if at == 0 {
			holds |= syntax.EmptyBeginLine
		}
		if size == 0 {
			holds |= syntax.EmptyEndLine
		}
		valid := r != utf8.RuneError || size > 1
		for threads = append(threads, uint32(w.program.Start)); len(threads) > 0; {
			pc := threads[len(threads)-1]
			if threads = threads[:len(threads)-1]; visited[pc] == at+1 {
				continue
			}
			visited[pc] = at + 1
			switch step := &instructions[pc]; step.Op {
			case syntax.InstMatch:
				return at
			case syntax.InstFail:
			case syntax.InstAlt, syntax.InstAltMatch:
				threads = append(threads, step.Out, step.Arg)
			case syntax.InstCapture, syntax.InstNop:
				threads = append(threads, step.Out)
			case syntax.InstEmptyWidth:
				if syntax.EmptyOp(step.Arg)&^holds == 0 {
					threads = append(threads, step.Out)
				}
			default:
				if valid && step.MatchRune(r) {
					advanced = append(advanced, step.Out)
				}
			}
		}
		if size == 0 {
			return -1
		}
		at, wordBefore, threads, advanced = at+size, word, advanced, threads
	}
}
