package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/conversation"
	"kilogo/internal/document"
	"kilogo/internal/picture"
	"kilogo/internal/programs"
	"kilogo/internal/tools/files"
)

// media returns the reader of documents and images.
func (t *turn) media() *files.Media {
	limits := t.cfg.Attachment.Image
	self, _ := os.Executable() // without it, only a PDF cannot be read, and that is reported
	return &files.Media{
		Limits: picture.Limits{
			Width: limits.MaxWidth, Height: limits.MaxHeight, Base64Bytes: limits.MaxBase64Bytes,
			Refuse: limits.AutoResize != nil && !*limits.AutoResize,
		},
		Blind: !t.setup.Info.Images,
		PDFToText: func() (string, error) {
			return t.cfg.Outside().Find(programs.PDFToText()) // reading must not run a repository's own program
		},
		OwnPDF: []string{self, "sandbox", "pdf-text"},
	}
}

// attach returns a file that the user sends along, as parts of their message.
func (t *turn) attach(ctx context.Context, file api.Attachment) ([]api.Part, error) {
	media := t.media()
	content, err := media.Document(ctx, t.here.workspace, file.Name, file.Data)
	if errors.Is(err, document.ErrOther) {
		var isText bool
		if content.Text, isText = clip.Text(file.Data); !isText {
			image, _, err := media.Limits.Fit(file.Data)
			if errors.Is(err, picture.ErrNotImage) {
				err = fmt.Errorf("it is %w, nor text or a PDF, DOCX or XLSX file", err)
			}
			return []api.Part{conversation.ImagePart(file.Name, image)}, err
		}
	} else if err != nil {
		return nil, err
	}
	images, notes := media.Images(content, 1, math.MaxInt)
	for _, note := range append(notes, content.Notes...) {
		content.Text += "[" + note + "]\n"
	}
	parts := []api.Part{attachment(fmt.Sprintf("<file path=%q>\n%s\n</file>", file.Name, t.engine.masker.Mask(content.Text)))}
	for _, image := range images {
		parts = append(parts, conversation.ImagePart(file.Name, image))
	}
	return parts, nil
}
