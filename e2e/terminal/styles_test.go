//go:build unix

package terminal

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// run is text in one style.
type run struct {
	text  string
	codes []string
}

// styledRows reads a capture, however this version of tmux spells and groups its sequences.
func styledRows(screen string) [][]run {
	rows, set := [][]run{nil}, map[string]string{}
	for i, piece := range strings.Split(screen, "\x1b[") {
		if i > 0 {
			var codes string
			codes, piece, _ = strings.Cut(piece, "m")
			applyCodes(set, codes)
		}
		var codes []string
		for _, kind := range []string{"1", "2", "3", "4", "7", "9", "fg", "bg"} {
			if set[kind] != "" {
				codes = append(codes, set[kind])
			}
		}
		for n, text := range strings.Split(piece, "\n") {
			if n > 0 {
				rows = append(rows, nil)
			}
			if row := &rows[len(rows)-1]; len(*row) > 0 && slices.Equal((*row)[len(*row)-1].codes, codes) {
				(*row)[len(*row)-1].text += text
			} else if text != "" {
				*row = append(*row, run{text, codes})
			}
		}
	}
	return rows
}

func applyCodes(set map[string]string, codes string) {
	for _, code := range regexp.MustCompile(`[34]8;5;\d+|[34]8;2;\d+;\d+;\d+|\d+`).FindAllString(codes, -1) {
		kind := code
		if len(code) > 1 {
			kind = map[byte]string{'3': "fg", '4': "bg"}[code[0]]
		}
		switch code {
		case "0":
			clear(set)
		case "39", "49":
			delete(set, kind)
		default:
			set[kind] = code
		}
	}
}

// picture draws rows of narrow characters as an SVG, in a dark palette.
func picture(rows [][]run, columns int) string {
	const cell, height, margin = 8.4, 19, 16
	attributes := map[string]string{
		"1": ` font-weight="bold"`, "2": ` opacity=".58"`, "3": ` font-style="italic"`, "4": ` text-decoration="underline"`,
		"31": ` fill="#f47067"`, "32": ` fill="#7ccf83"`, "33": ` fill="#e3b866"`, "35": ` fill="#d29cf5"`, "36": ` fill="#62c8d8"`,
	}
	var tints, texts strings.Builder
	for y, row := range rows {
		x := float64(margin)
		for _, each := range row {
			width, look := cell*float64(utf8.RuneCountInString(each.text)), ""
			for _, code := range each.codes {
				if rgb, tinted := strings.CutPrefix(code, "48;2;"); tinted {
					fmt.Fprintf(&tints, "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"rgb(%s)\"/>\n", x, margin+y*height, width, height, strings.ReplaceAll(rgb, ";", ","))
				}
				look += attributes[code]
			}
			if text := strings.TrimSpace(each.text); text != "" {
				fmt.Fprintf(&texts, "<text x=\"%.1f\" y=\"%d\" textLength=\"%.1f\"%s>%s</text>\n", x+cell*float64(strings.Index(each.text, text)),
					margin+y*height+14, cell*float64(utf8.RuneCountInString(text)), look, html.EscapeString(strings.ReplaceAll(text, " ", "\u00a0")))
			}
			x += width
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14" fill="#dde1e6">
<rect width="100%%" height="100%%" rx="8" fill="#15181d"/>
%s%s</svg>
`, cell*float64(columns)+2*margin, len(rows)*height+2*margin, &tints, &texts)
}

// The picture in the docs is a golden screen too, so it cannot fall behind.
func TestPictureInTheDocs(t *testing.T) {
	w := newWindow(t, `
usage 5200 40 0
call bash {"command": "sh test.sh"}
usage 300 30 5200
call read {"filePath": "total.sh"}
usage 300 90 5500
say The loop **subtracts** each number where it should add it.
and call edit {"filePath": "total.sh", "oldString": "sum - n", "newString": "sum + n"}
usage 300 30 5800
call bash {"command": "sh test.sh"}
usage 200 60 6100
say "Fixed: `+"`total.sh`"+` now adds its arguments, and the test passes."`)
	w.Dir, w.width, w.height = w.Home+"/shop", 76, 34
	w.Env = append(w.Env, "COLORTERM=truecolor")
	w.Write(w.Home+"/.config/kilogo/tui.json", `{"background": "dark"}`)
	w.Config(fmt.Sprintf(`{"model": "demo/scripted", "provider": {"demo": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": %q},
		"models": {"scripted": {"tool_call": true, "limit": {"context": 200000, "output": 32000}, "cost": {"input": 3, "output": 15, "cache_read": 0.3}}}}}}`, w.Model.URL))
	w.Write("total.sh", "# Prints the sum of its arguments.\nfor n in \"$@\"; do\n  sum=$((sum - n))\ndone\necho \"$sum\"\n")
	w.Write("test.sh", `got=$(sh total.sh 2 3 4); [ "$got" = 9 ] && echo PASS || { echo "FAIL: total of 2 3 4 is $got, want 9"; exit 1; }`)
	w.start().send("fix the failing test").await("Fixed", idle)
	w.matches("../../docs/images/terminal.svg", func() string {
		screen := strings.ReplaceAll(w.tmux("capture-pane", "-p", "-e"), "sandbox reduced", "sandbox on")
		rows := styledRows(screen)
		for len(rows[len(rows)-1]) == 0 {
			rows = rows[:len(rows)-1]
		}
		return picture(rows[1:], w.width)
	})
}
