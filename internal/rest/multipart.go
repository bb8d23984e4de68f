package rest

import (
	"bytes"
	"maps"
	"mime/multipart"
	"net/textproto"
	"slices"
)

// Upload is a Call's body with one file, sent as multipart/form-data.
type Upload struct {
	Fields            map[string]string // those that are empty are left out
	Field, Name, MIME string            // of the file
	Data              []byte
}

func (u Upload) encode() (body []byte, contentType string) {
	var buffer bytes.Buffer // writing to it cannot fail
	form := multipart.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(u.Fields)) {
		if u.Fields[name] != "" {
			_ = form.WriteField(name, u.Fields[name])
		}
	}
	file, _ := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(u.Field, u.Name)}, "Content-Type": {u.MIME},
	})
	_, _ = file.Write(u.Data)
	_ = form.Close()
	return buffer.Bytes(), form.FormDataContentType()
}
