package review

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/edit"
)

const maxNoteBytes = 4 << 10

// sheet is one file as the user sees it.
type sheet struct {
	api.ReviewFile
	*draft
}

// newSheet gives each hunk an id that holds while other parts of the file change. version tells
// apart what has no text to do so.
func newSheet(file api.ReviewFile, d *draft, version string) sheet {
	file.Before, file.After = d.original(), d.text()
	ids, shift := []string{file.Path, file.MovedTo, version}, 0
	for _, h := range d.hunks {
		id := digest(slices.Concat(ids[:3], h.parts, []string{strings.Join(h.old, ""), strings.Join(d.lines[h.start:h.end], "")}))
		file.Hunks = append(file.Hunks, api.Hunk{
			ID: id, OldStart: h.start + shift + 1, OldLines: len(h.old), NewStart: h.start + 1, NewLines: h.end - h.start, Edited: h.edited,
		})
		ids, shift, file.Edited = append(ids, id), shift+len(h.old)-(h.end-h.start), file.Edited || h.edited
	}
	file.ID = digest(ids)
	return sheet{file, d}
}

// wholeDraft has one hunk, for a change that cannot be taken apart.
func wholeDraft(before, after string, parts []string, edited bool) *draft {
	lines := edit.Lines(after)
	return &draft{lines, []hunk{{end: len(lines), old: edit.Lines(before), parts: parts, edited: edited}}}
}

func status(existed, exists bool) string {
	switch {
	case !existed:
		return "added"
	case !exists:
		return "deleted"
	}
	return "modified"
}

func digest(texts []string) string {
	hash := sha256.New()
	for _, text := range texts {
		fmt.Fprint(hash, len(text), ":", text)
	}
	return hex.EncodeToString(hash.Sum(nil)[:10])
}

type set map[string]bool

func setOf(items []string) set {
	s := set{}
	for _, item := range items {
		s[item] = true
	}
	return s
}

// holds reports whether a hunk is made of one of the parts in s.
func (s set) holds(h hunk) bool {
	return slices.ContainsFunc(h.parts, func(part string) bool { return s[part] })
}

// named returns the parts of the hunks that ids name.
func (s sheet) named(ids set) (parts []string) {
	for i, h := range s.hunks {
		if ids[s.ID] || ids[s.Hunks[i].ID] {
			parts = append(parts, h.parts...)
		}
	}
	return parts
}

// checkCurrent fails unless each id is on one of the sheets.
func checkCurrent(sheets []sheet, ids []string) error {
	current := set{}
	for _, s := range sheets {
		current[s.ID] = true
		for _, h := range s.Hunks {
			current[h.ID] = true
		}
	}
	for _, id := range ids {
		if !current[id] {
			return api.Errorf(api.ErrOutdated, "nothing was changed, as %.40q is decided already or its lines have changed; look at the changes again", id)
		}
	}
	return nil
}

// show returns the sheets for a front end. Their bytes stay here, so that none is lost in decoding.
func show(sheets []sheet) (review api.Review) {
	room := 32 << 20
	for _, s := range sheets {
		file := s.ReviewFile
		if file.Before, file.After = edit.Text(file.Before), edit.Text(file.After); room < 0 {
			file.Before, file.After, file.Omitted = "", "", true
		}
		review.Files, room = append(review.Files, file), room-len(file.Before)-len(file.After)
	}
	return review
}

// rejection shows the model what the user has left out of a file. mask comes before the cut, which
// could halve a secret.
func rejection(name, kept, wanted string, mask func(string) string) string {
	return clip.Ends(edit.Diff(name, name, mask(edit.Text(kept)), mask(edit.Text(wanted))), maxNoteBytes)
}
