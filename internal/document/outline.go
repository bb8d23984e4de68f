package document

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

const listLevels = 9

// outline knows which of a DOCX file's paragraphs are headings and list items, and counts the items.
type outline struct {
	styles   map[string]look
	lists    map[string]list
	patterns map[string]*pattern
}

// look is what a style or a paragraph says of its place. The zero value says nothing.
type look struct {
	parent  string
	heading int // from 1; above 9 for body text
	list    string
	level   int // from 1
}

// pattern is a kind of list. Its lists go on with each other's numbers, unless they restart them.
type pattern struct {
	levels [listLevels]level
	counts [listLevels]int
	begun  [listLevels]bool
}

type level struct {
	format, text, style string
	start               int
}

type list struct {
	pattern  string
	restarts map[int]int // by level, until used
	levels   map[int]level
}

func lookOf(properties *node) look {
	return look{
		parent: properties.find("pStyle").attr("val"), heading: properties.find("outlineLvl").number("val", -1) + 1,
		list: properties.find("numPr", "numId").attr("val"), level: properties.find("numPr", "ilvl").number("val", -1) + 1,
	}
}

func levelOf(n *node) level {
	const longestLabel = 100
	text := n.find("lvlText").attr("val")
	return level{n.find("numFmt").attr("val"), text[:min(len(text), longestLabel)], n.find("pStyle").attr("val"), n.find("start").number("val", 0)}
}

func readOutline(a *archive, related links) (*outline, error) {
	o := &outline{styles: map[string]look{}, lists: map[string]list{}, patterns: map[string]*pattern{}}
	err := a.each(append(related.of("styles"), related.of("numbering")...), func(n *node) error {
		switch n.name {
		case "style":
			style := lookOf(n.find("pPr"))
			style.parent = n.find("basedOn").attr("val")
			// The names of built-in styles are English in every language; their ids are not.
			if name := strings.ToLower(n.find("name").attr("val")); name == "title" {
				style.heading = 1
			} else if number, err := strconv.Atoi(strings.TrimPrefix(name, "heading ")); err == nil && strings.HasPrefix(name, "heading ") {
				style.heading = number
			}
			o.styles[n.attr("styleId")] = style
		case "abstractNum":
			kind := &pattern{}
			for _, each := range n.all("lvl") {
				kind.levels[each.number("ilvl", 0)%listLevels] = levelOf(each)
			}
			o.patterns[n.attr("abstractNumId")] = kind
		case "num":
			one := list{pattern: n.find("abstractNumId").attr("val"), restarts: map[int]int{}, levels: map[int]level{}}
			for _, each := range n.all("lvlOverride") {
				if start := each.find("startOverride"); start != nil {
					one.restarts[each.number("ilvl", 0)] = start.number("val", 0)
				}
				if own := each.find("lvl"); own != nil {
					one.levels[each.number("ilvl", 0)] = levelOf(own)
				}
			}
			o.lists[n.attr("numId")] = one
		}
		if len(o.styles)+len(o.patterns)+len(o.lists) > maxDefinitions {
			return fmt.Errorf("it defines over %d styles and lists", maxDefinitions)
		}
		return nil
	}, "style", "abstractNum", "num")
	return o, err
}

const maxDefinitions = 100_000

// resolve fills in what a paragraph has from its styles.
func (o *outline) resolve(properties *node) look {
	const longestChain = 20 // also ends a circle
	own := lookOf(properties)
	for name, steps := own.parent, 0; name != "" && steps < longestChain; name, steps = o.styles[name].parent, steps+1 {
		style := o.styles[name]
		own.heading, own.list, own.level = cmp.Or(own.heading, style.heading), cmp.Or(own.list, style.list), cmp.Or(own.level, style.level)
	}
	return own
}

func (o *outline) numbered(properties *node) bool {
	return o.patterns[o.lists[o.resolve(properties).list].pattern] != nil
}

// prefix returns what comes before a paragraph's text, and counts the paragraph if it is in a list.
func (o *outline) prefix(properties *node) (text string, listItem bool) {
	own := o.resolve(properties)
	label, depth := o.label(own)
	if own.heading > 0 && own.heading <= listLevels {
		return strings.Repeat("#", own.heading) + " " + label, false
	}
	if label == "" {
		return "", false
	}
	return strings.Repeat("  ", depth) + label, true
}

func (o *outline) label(own look) (label string, depth int) {
	one := o.lists[own.list]
	kind := o.patterns[one.pattern]
	if kind == nil {
		return "", 0
	}
	levels := kind.levels
	for i := range levels {
		if levels[i] = cmp.Or(one.levels[i], levels[i]); own.level == 0 && own.parent != "" && levels[i].style == own.parent {
			own.level = i + 1
		}
	}
	depth = min(max(own.level, 1), listLevels) - 1
	kind.counts[depth]++
	for i := range levels {
		if start, restarts := one.restarts[i]; restarts && i <= depth {
			kind.counts[i], kind.begun[i] = start, true
			delete(one.restarts, i)
		} else if !kind.begun[i] {
			kind.counts[i] = levels[i].start
		}
		kind.begun[i] = i <= depth
	}
	if label = levels[depth].text; levels[depth].format == "bullet" {
		return "- ", depth
	}
	for i := range depth + 1 {
		label = strings.ReplaceAll(label, "%"+strconv.Itoa(i+1), numeral(kind.counts[i], levels[i].format))
	}
	if label = strings.TrimSpace(label); label != "" {
		label += " "
	}
	return label, depth
}

func numeral(n int, format string) string {
	switch {
	case format == "none":
		return ""
	case format == "decimalZero":
		return fmt.Sprintf("%02d", n)
	case n < 1 || n > 780: // where Word's letters end
	case format == "lowerLetter" || format == "lowerRoman":
		return strings.ToLower(numeral(n, "upper"+format[len("lower"):]))
	case format == "upperLetter":
		return strings.Repeat(string(rune('A'+(n-1)%26)), (n-1)/26+1)
	case format == "upperRoman":
		roman, symbols := "", strings.Fields("D CD C XC L XL X IX V IV I")
		for i, value := range []int{500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
			roman, n = roman+strings.Repeat(symbols[i], n/value), n%value
		}
		return roman
	}
	return strconv.Itoa(n)
}
