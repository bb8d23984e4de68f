package composer

import "slices"

const maxHistory = 500

// History is the user's earlier messages. It has no file of its own: it reads them from stored
// sessions, in which secrets are masked, and which the user can delete.
type History struct {
	// Older returns further messages, the latest first, and false once there are no more.
	Older func() (texts []string, more bool)

	texts []string // the latest first
	at    int      // how far back the prompt is; 0 is the draft
	draft string
}

func (h *History) add(text string) {
	others := slices.DeleteFunc(h.texts, func(each string) bool { return each == text })
	h.texts, h.at = append([]string{text}, others[:min(len(others), maxHistory-1)]...), 0
}

func (h *History) load(wanted int) {
	for more := h.Older != nil; more && len(h.texts) < wanted; {
		var texts []string
		texts, more = h.Older()
		for _, text := range texts {
			if len(h.texts) < maxHistory && !slices.Contains(h.texts, text) {
				h.texts = append(h.texts, text)
			}
		}
	}
}

// All returns the messages, the latest first.
func (h *History) All() []string {
	h.load(maxHistory)
	return h.texts
}

func (h *History) move(step int, current string) (text string, moved bool) {
	if h.load(h.at + step); h.at+step < 0 || h.at+step > len(h.texts) {
		return "", false
	}
	if h.at == 0 {
		h.draft = current
	}
	if h.at += step; h.at == 0 {
		return h.draft, true
	}
	return h.texts[h.at-1], true
}
