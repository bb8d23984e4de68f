package document

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"kilogo/internal/clip"
)

// multiline is text that is stored whole or as a list of lines. Any other JSON stands for itself.
type multiline string

func (m *multiline) UnmarshalJSON(data []byte) error {
	var lines []string
	if json.Unmarshal(data, &lines) == nil {
		*m = multiline(strings.Join(lines, ""))
	} else if json.Unmarshal(data, (*string)(m)) != nil {
		*m = multiline(strings.Join(strings.Fields(string(data)), " "))
	}
	return nil
}

// bundle is one thing in several media types.
type bundle map[string]multiline

type cell struct {
	Type        string `json:"cell_type"`
	Source      multiline
	Count       json.Number `json:"execution_count"`
	Attachments map[string]bundle
	Outputs     []json.RawMessage
}

type output struct {
	Type      string `json:"output_type"`
	Name      string
	Text      multiline
	Data      bundle
	Error     string `json:"ename"`
	Value     string `json:"evalue"`
	Traceback []string
}

// extractNotebook gives ErrOther for what is not a sound notebook, such as one in a merge conflict,
// which is then read as the text that it is.
func extractNotebook(data []byte, out *sheet) error {
	const maxCells = 1 << 20 // with outputs; each takes memory out of proportion to a size of "{}"
	var notebook struct {
		Cells    []json.RawMessage
		Metadata struct{ Kernelspec struct{ Language string } }
	}
	text, _ := clip.Text(data)
	if strings.Count(text, "{") > maxCells || json.Unmarshal([]byte(text), &notebook) != nil || notebook.Cells == nil {
		return ErrOther
	}
	out.add(fmt.Sprintf("[%s with %d cells. The file is JSON: an edit must match the text as it is stored, which grep shows]",
		strings.TrimSpace(notebook.Metadata.Kernelspec.Language+" notebook"), len(notebook.Cells)))
	for i := 0; i < len(notebook.Cells) && !out.full; i++ {
		var c cell
		if err := json.Unmarshal(notebook.Cells[i], &c); err != nil {
			out.block(fmt.Sprintf("[Cell %d is malformed: %v]", i+1, err))
			continue
		}
		title := fmt.Sprintf("Cell %d: %s", i+1, c.Type)
		if c.Count != "" {
			title += fmt.Sprintf(", run as In [%s]", c.Count)
		}
		out.block("[" + title + "]")
		out.add(strings.TrimRight(string(c.Source), "\n"))
		for _, name := range slices.Sorted(maps.Keys(c.Attachments)) {
			c.Attachments[name].write("Attachment "+name, out)
		}
		for _, each := range c.Outputs {
			writeOutput(each, out)
		}
	}
	return nil
}

func writeOutput(stored json.RawMessage, out *sheet) {
	var o output
	switch err := json.Unmarshal(stored, &o); {
	case err != nil:
		out.add(fmt.Sprintf("[An output is malformed: %v]", err))
	case o.Type == "stream":
		out.add("[Output on " + o.Name + "]\n" + printed(string(o.Text)))
	case o.Type == "error":
		out.add("[Error]\n" + printed(cmp.Or(strings.Join(o.Traceback, "\n"), o.Error+": "+o.Value)))
	default:
		o.Data.write("Output", out)
	}
}

func (b bundle) write(label string, out *sheet) {
	for _, kind := range []string{"image/png", "image/jpeg", "image/gif", "image/webp"} {
		if data, err := base64.StdEncoding.DecodeString(string(b[kind])); err == nil && len(data) > 0 {
			out.add("[" + label + ": " + kind + "]")
			out.images = append(out.images, Image{Line: out.lines, Data: data})
			return
		}
	}
	for _, kind := range []string{"text/markdown", "text/latex", "application/json", "text/plain", "text/html"} {
		// Beside richer content, the plain text may be only the name of its class.
		if text := string(b[kind]); text != "" && (b["text/html"] == "" || !strings.HasPrefix(text, "<IPython.")) {
			out.add("[" + label + "]\n" + printed(text))
			return
		}
	}
	out.add("[" + label + " is not shown: " + strings.Join(slices.Sorted(maps.Keys(b)), ", ") + "]")
}

// printed returns what a terminal would leave of text: no colors, and a progress bar's last state.
func printed(text string) string {
	var shown strings.Builder
	for line := range strings.Lines(ansi.Strip(text)) {
		line = strings.TrimRight(line, "\r\n")
		shown.WriteString(line[strings.LastIndexByte(line, '\r')+1:] + "\n")
	}
	return strings.TrimRight(shown.String(), "\n")
}
