package pdftext

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"iter"
	"strconv"
	"strings"
)

const (
	spaces     = "\x00\t\n\f\r "
	delimiters = spaces + "()<>[]{}/%"
	// maxOperands is above the three for each code that a font's table can have.
	maxOperands = 1 << 18
)

// operand is a number, a string or name, or a flat list.
type operand struct {
	number float64
	text   string
	list   []operand
}

// operations yields the operators of a page or a font's table, each with its operands. It passes
// over what it does not understand, as viewers do.
func operations(source []byte) iter.Seq2[string, []operand] {
	return func(yield func(string, []operand) bool) {
		var args []operand
		listFrom := -1
		for len(source) > 0 {
			if len(args) > maxOperands {
				panic(fmt.Sprintf("an instruction has over %d operands", maxOperands))
			}
			var word []byte
			switch first := source[0]; {
			case first == '%':
				source = source[until(source, "\r\n"):]
			case first == '(':
				word, source = literal(source[1:])
				args = append(args, operand{text: string(word)})
			case bytes.HasPrefix(source, []byte("<<")):
				source = source[2:]
			case first == '<':
				word, source, _ = bytes.Cut(source[1:], []byte(">"))
				digits := strings.Join(strings.Fields(string(word)), "")
				word, _ = hex.DecodeString(digits + "0"[:len(digits)%2])
				args = append(args, operand{text: string(word)})
			case first == '/':
				end := 1 + until(source[1:], delimiters)
				args, source = append(args, operand{text: unescapeName(string(source[1:end]))}), source[end:]
			case first == '[':
				listFrom, source = len(args), source[1:]
			case first == ']' && listFrom >= 0:
				list := append([]operand{}, args[listFrom:]...)
				args, listFrom, source = append(args[:listFrom], operand{list: list}), -1, source[1:]
			case strings.IndexByte(delimiters, first) >= 0:
				source = source[1:]
			default:
				end := until(source, delimiters)
				if word, source = source[:end], source[end:]; strings.IndexByte("+-.0123456789", first) >= 0 {
					number, _ := strconv.ParseFloat(string(word), 64)
					args = append(args, operand{number: number})
					continue
				}
				if !yield(string(word), args) {
					return
				}
				if args, listFrom = args[:0], -1; string(word) == "ID" {
					source = afterImage(source)
				}
			}
		}
	}
}

func until(source []byte, stops string) int {
	for i, each := range source {
		if strings.IndexByte(stops, each) >= 0 {
			return i
		}
	}
	return len(source)
}

func unescapeName(name string) string {
	if !strings.Contains(name, "#") {
		return name
	}
	pieces := strings.Split(name, "#")
	for i, piece := range pieces[1:] {
		code, _ := hex.DecodeString(piece[:min(2, len(piece))])
		pieces[i+1] = string(code) + piece[min(2, len(piece)):]
	}
	return strings.Join(pieces, "")
}

// literal reads a string up to the parenthesis that closes it.
func literal(source []byte) (text, rest []byte) {
	for i, depth := 0, 0; i < len(source); i++ {
		switch next := source[i]; {
		case next == ')' && depth == 0:
			return text, source[i+1:]
		case next == '\\' && i+1 < len(source):
			i++
			digits := min(3, len(source)-i)
			digits -= len(bytes.TrimLeft(source[i:i+digits], "01234567"))
			if code, err := strconv.ParseUint(string(source[i:i+digits]), 8, 16); err == nil {
				text, i = append(text, byte(code)), i+digits-1
			} else if at := strings.IndexByte("nrtbf", source[i]); at >= 0 {
				text = append(text, "\n\r\t\b\f"[at])
			} else if bytes.HasPrefix(source[i:], []byte("\r\n")) {
				i++
			} else if source[i] != '\n' && source[i] != '\r' {
				text = append(text, source[i])
			}
		default:
			switch text = append(text, next); next {
			case '(':
				depth++
			case ')':
				depth--
			}
		}
	}
	return text, nil
}

// afterImage skips the bytes of an image that stands in the page itself.
func afterImage(source []byte) []byte {
	for i := 0; i+3 < len(source); i++ {
		if source[i+1] == 'E' && source[i+2] == 'I' && strings.IndexByte(spaces, source[i]) >= 0 && strings.IndexByte(spaces, source[i+3]) >= 0 {
			return source[i+3:]
		}
	}
	return nil
}
