// Package pdftext gets the text of a PDF file where pdftotext is missing. A library finds the
// objects; the text is put together here, from where each glyph is drawn.
//
// A malformed file can make the library loop or exhaust the stack, so Extract belongs in a process
// of its own.
package pdftext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ledongthuc/pdf"
)

const (
	maxStream = 64 << 20
	maxDepth  = 32 // of the tree of pages, and of forms inside forms
)

// Extract writes a file's text, with a form feed after each page. It may change data.
func Extract(data []byte, out io.Writer) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // how the library reports most faults
			err = fmt.Errorf("%.200s", fmt.Sprint(cause))
		}
	}()
	// The library wants a header of version 1, and nothing before it or after the end.
	data = data[max(bytes.Index(data, []byte("%PDF-")), 0):]
	copy(data, "%PDF-1.7\n")
	if end := bytes.LastIndex(data, []byte("%%EOF")); end >= 0 {
		data = data[:end+len("%%EOF")]
	}
	file, err := pdf.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, pdf.ErrInvalidPassword) && bytes.Contains(data, []byte("/Encrypt")) {
		return errors.New("its encryption is of a newer kind, with or without a password")
	} else if err != nil {
		return err
	}
	r := &reader{out: out, fonts: map[string]*font{}}
	if err := r.pages(file.Trailer().Key("Root").Key("Pages"), pdf.Value{}, 0); err != nil || r.count > 0 {
		return err
	}
	return errors.New("it has no pages")
}

type reader struct {
	out   io.Writer
	count int
	fonts map[string]*font // by the text of their dictionaries
}

func (r *reader) pages(tree, resources pdf.Value, depth int) error {
	if depth > maxDepth {
		return errors.New("its pages are nested in a circle")
	}
	if own := tree.Key("Resources"); !own.IsNull() {
		resources = own
	}
	if tree.Key("Type").Name() == "Page" {
		r.count++
		text := &layout{}
		paint(contents(tree.Key("Contents")), r.scope(resources), initial(), text, 0)
		if text.tooDeep {
			fmt.Fprintf(text, "\n\n[Forms nested over %d deep are left out of this page; pdftotext, if installed, reads further]", maxDepth)
		}
		_, err := io.WriteString(r.out, text.String()+"\n\f")
		return err
	}
	kids := tree.Key("Kids")
	for i := range kids.Len() {
		if err := r.pages(kids.Index(i), resources, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// contents returns a stream, or a list of them joined.
func contents(streams pdf.Value) []byte {
	var all bytes.Buffer
	add := func(stream pdf.Value) {
		if stream.Kind() != pdf.Stream {
			return
		}
		// Many writers get a checksum or the last bytes wrong. What was read before is sound.
		_, _ = all.ReadFrom(io.LimitReader(stream.Reader(), int64(maxStream+1-all.Len())))
		if all.WriteByte('\n'); all.Len() > maxStream {
			panic(fmt.Sprintf("a page expands to over %d MiB", maxStream>>20))
		}
	}
	add(streams)
	for i := range streams.Len() {
		add(streams.Index(i))
	}
	return all.Bytes()
}

func (r *reader) scope(resources pdf.Value) scope {
	fonts, objects, named := resources.Key("Font"), resources.Key("XObject"), map[string]*font{}
	return scope{
		font: func(name string) *font {
			if named[name] == nil {
				dictionary := fonts.Key(name)
				key := dictionary.String()
				if r.fonts[key] == nil {
					r.fonts[key] = readFont(dictionary)
				}
				named[name] = r.fonts[key]
			}
			return named[name]
		},
		form: func(name string) (content []byte, inner scope, place matrix) {
			form := objects.Key(name)
			if form.Key("Subtype").Name() != "Form" {
				return nil, scope{}, identity
			}
			own, given := form.Key("Resources"), form.Key("Matrix")
			if place = identity; given.Len() == len(place) {
				for i := range place {
					place[i] = given.Index(i).Float64()
				}
			}
			if own.IsNull() {
				own = resources
			}
			return contents(form), r.scope(own), place
		},
	}
}

func readFont(dictionary pdf.Value) *font {
	f := &font{widths: map[int]float64{}, text: map[int]string{}, codeBytes: 1}
	encoding := dictionary.Key("Encoding")
	if dictionary.Key("Subtype").Name() == "Type0" {
		f.codeBytes, f.unicode = 2, strings.Contains(encoding.Name(), "UCS2") || strings.Contains(encoding.Name(), "UTF16")
		f.readCompositeWidths(dictionary.Key("DescendantFonts").Index(0))
	} else {
		f.readSimpleWidths(dictionary)
		base := encoding.Name() + encoding.Key("BaseEncoding").Name()
		if f.setBase(base); base == "" {
			f.readProgram(contents(dictionary.Key("FontDescriptor").Key("FontFile")))
		}
		differences, code := encoding.Key("Differences"), 0
		for i := range differences.Len() {
			if entry := differences.Index(i); entry.Kind() == pdf.Integer {
				code = int(entry.Int64())
			} else {
				f.text[code] = glyph(entry.Name(), f.text[code])
				code++
			}
		}
	}
	f.readCMap(contents(dictionary.Key("ToUnicode")))
	return f
}

func (f *font) readSimpleWidths(dictionary pdf.Value) {
	widths, first, unit := dictionary.Key("Widths"), int(dictionary.Key("FirstChar").Int64()), 0.001
	if own := dictionary.Key("FontMatrix").Index(0).Float64(); own != 0 {
		unit = own
	}
	for i := range min(widths.Len(), 256) {
		f.widths[first+i] = widths.Index(i).Float64() * unit
	}
	if f.guessed = widths.Len() == 0; f.guessed { // one of the fonts that every viewer has
		f.usualWidth = 0.5
	}
}

func (f *font) readCompositeWidths(dictionary pdf.Value) {
	if f.usualWidth = 1; !dictionary.Key("DW").IsNull() {
		f.usualWidth = dictionary.Key("DW").Float64() / 1000
	}
	list := dictionary.Key("W")
	for i := 0; i+1 < list.Len(); i += 2 {
		first, next := int(uint16(list.Index(i).Int64())), list.Index(i+1)
		for j := range next.Len() {
			f.widths[first+j] = next.Index(j).Float64() / 1000
		}
		if next.Kind() != pdf.Array {
			i++
			width := list.Index(i+1).Float64() / 1000
			for code := first; code <= int(uint16(next.Int64())); code++ {
				f.widths[code] = width
			}
		}
	}
}
