package document

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

func extractPDF(ctx context.Context, data []byte, read PDFReader, out *sheet) error {
	text, err := read(ctx, data)
	if err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		return errors.New("the PDF has no text, so it is probably scanned; turn its pages into images with `pdftoppm -png` " +
			"and read those, or recognize the text with ocrmypdf")
	}
	pages := strings.Split(strings.TrimSuffix(text, "\f"), "\f")
	for i := 0; i < len(pages) && !out.full; i++ {
		if strings.TrimSpace(pages[i]) == "" {
			out.block(fmt.Sprintf("[Page %d has no text: it is empty or scanned]", i+1))
			continue
		}
		out.block(fmt.Sprintf("[Page %d]", i+1))
		begun := false
		for line := range strings.SplitSeq(pages[i], "\n") {
			if strings.TrimSpace(line) == "" {
				out.gap = begun
			} else {
				out.add(line)
				begun = true
			}
		}
	}
	if len(text) > MaxText {
		return errFull
	}
	return nil
}
