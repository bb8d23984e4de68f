// Package composer is the prompt: the editor, with history, pastes, images and completion.
package composer

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/editor"
	"kilogo/internal/tui/screen"
	"kilogo/internal/tui/style"
)

const (
	// A longer paste is shown as a label.
	maxInlineLines, maxInlineBytes = 10, 2000
	maxPasteBytes                  = 32 << 20
)

// Composer holds the message that the user is writing.
type Composer struct {
	Field editor.Editor
	// Commands returns what "/" completes to.
	Commands func() []dialog.Item
	// Reserved reports whether a name is a command's, perhaps one that Commands does not list.
	Reserved func(name string) bool
	// WantFiles is called when "@" needs a fresh list. It leads to a call of SetFiles.
	WantFiles func()
	History   History

	pastes []string // label, text, label, text...
	images []image
	labels int // given out so far; no number is used twice, so a restored message clashes with no draft
	menu   menu
}

type image struct {
	label string
	api.Attachment
}

// Paste adds pasted text. The path of an image, which is what dropping it on a terminal gives,
// attaches the image.
func (c *Composer) Paste(text string) error {
	switch attachment, isImage := readImage(text); {
	case isImage:
		c.Attach(attachment)
	case len(text) > maxPasteBytes:
		return errors.New(i18n.T("that paste is over {size} MiB; save it as a file, and name the file", "size", maxPasteBytes>>20))
	case countLines(text) > maxInlineLines || len(text) > maxInlineBytes:
		c.Field.Insert(c.label(text))
	default:
		c.Field.Insert(text)
		c.menu.closedAt = c.Field.Before() // a paste that ends in "@name" asks for no completion
	}
	return nil
}

func readImage(pasted string) (attachment api.Attachment, ok bool) {
	path := strings.Trim(strings.TrimSpace(pasted), `'"`)
	if address, err := url.Parse(path); err == nil && address.Scheme == "file" {
		path = address.Path
	} else if filepath.Separator == '/' {
		path = strings.NewReplacer(`\ `, " ", `\(`, "(", `\)`, ")").Replace(path)
	}
	if !filepath.IsAbs(path) || !slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(path))) {
		return attachment, false
	}
	// A link could lead to a file that is hidden from the agent, which would then be sent as text.
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxPasteBytes {
		return attachment, false
	}
	file, err := os.Open(path)
	if err != nil {
		return attachment, false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxPasteBytes))
	return api.Attachment{Name: filepath.Base(path), Data: data}, err == nil && strings.HasPrefix(http.DetectContentType(data), "image/")
}

// Attach adds an image, which is sent if its label is still in the text by then.
func (c *Composer) Attach(attachment api.Attachment) {
	c.labels++
	label := fmt.Sprintf("[Image %d: %s]", c.labels, attachment.Name)
	c.images = append(c.images, image{label, attachment})
	c.Field.Insert(label + " ")
}

// Expanded returns the text, with the long pastes in the place of their labels.
func (c *Composer) Expanded() string { return strings.NewReplacer(c.pastes...).Replace(c.Field.Text()) }

// Message is what the user sends.
type Message struct {
	Typed  string // as the prompt showed it
	Text   string
	Pasted []string // the passages of Text that Typed has labels for
	Images []api.Attachment

	images []image
}

// Take empties the prompt, and returns what it held.
func (c *Composer) Take() Message {
	message := Message{Typed: c.Field.Text(), Text: c.Expanded()}
	for paste := range slices.Chunk(c.pastes, 2) {
		if strings.Contains(message.Typed, paste[0]) {
			message.Pasted = append(message.Pasted, paste[1])
		}
	}
	for _, each := range c.images {
		if strings.Contains(message.Typed, each.label) {
			message.Images, message.images = append(message.Images, each.Attachment), append(message.images, each)
		}
	}
	c.History.add(message.Text)
	c.Field, c.pastes, c.images, c.menu.closedAt = editor.Editor{}, nil, nil, ""
	return message
}

// Restore puts a message that was not sent back, before whatever has been typed since.
func (c *Composer) Restore(message Message) {
	since := c.Field.Text()
	c.show(message)
	if since != "" {
		c.Field.Insert("\n" + since)
	}
}

// show replaces the text, and opens no menu for it.
func (c *Composer) show(message Message) {
	text := message.Text
	if len(message.Pasted) == 0 && len(text) > 8*maxInlineBytes {
		message.Pasted = []string{text}
	}
	for _, passage := range message.Pasted {
		text = strings.ReplaceAll(text, passage, c.label(passage))
	}
	c.images = append(c.images, message.images...)
	c.Field.Set(text)
	c.menu.closedAt = text
}

// label returns what stands for a long paste in the prompt.
func (c *Composer) label(text string) string {
	size := fmt.Sprint(len(text), " bytes")
	if lines := countLines(text); lines > 1 {
		size = fmt.Sprint(lines, " lines")
	}
	c.labels++
	c.pastes = append(c.pastes, fmt.Sprintf("[Paste %d: %s]", c.labels, size), text)
	return c.pastes[len(c.pastes)-2]
}

func countLines(text string) int { return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1 }

// Recall goes back through the history, or forward if step is negative.
func (c *Composer) Recall(step int) {
	if text, moved := c.History.move(step, c.Field.Text()); moved {
		c.show(Message{Text: text})
	}
}

// View returns the prompt, and the rows of its completion menu.
func (c *Composer) View(env dialog.Env, placeholder string) (frame screen.Frame, menu []style.Row) {
	mark, _ := env.Marks()
	if strings.HasPrefix(c.Field.Text(), "!") && !env.Plain {
		mark = env.Theme.Caution.Paint("$ ")
	}
	height := max(env.Height/3, 1)
	if env.Plain {
		height = env.Height
	}
	rows, x, y := c.Field.View(env.Width-2, height)
	if c.Field.Text() == "" && !env.Plain {
		rows[0] = env.Theme.Faint.Paint(placeholder)
	}
	return screen.Frame{Rows: style.Hang(mark, rows), X: x + 2, Y: y, Cursor: true}, c.menuRows(env)
}
