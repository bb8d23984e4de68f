package chat

import (
	"bytes"
	"encoding/json"
	"strings"

	"kilogo/internal/provider/wire"
)

// detail is an item of a gateway's reasoning_details, or a streamed fragment of one.
type detail map[string]json.RawMessage

// details joins the fragments. A signature comes with the last and is valid only for the whole text.
type details []*joined

type joined struct {
	detail
	textKey string // the member that comes in fragments; "" for encrypted items, which come whole
	text    strings.Builder
}

// add returns the readable text of the fragments.
func (d *details) add(fragments []detail) string {
	var readable strings.Builder
	for _, fragment := range fragments {
		item := d.itemFor(fragment)
		for key, value := range fragment {
			var text string
			if key == item.textKey && json.Unmarshal(value, &text) == nil {
				item.text.WriteString(text)
				readable.WriteString(text)
			} else if !item.has(key) {
				item.detail[key] = value
			}
		}
	}
	return readable.String()
}

func (d *details) itemFor(fragment detail) *joined {
	if n := len(*d); n > 0 {
		last := (*d)[n-1]
		same := func(key string) bool { return bytes.Equal(last.detail[key], fragment[key]) }
		if last.textKey != "" && same("type") && same("index") && !last.has("signature") {
			return last
		}
	}
	item := &joined{detail: detail{}}
	switch string(fragment["type"]) {
	case `"reasoning.text"`:
		item.textKey = "text"
	case `"reasoning.summary"`:
		item.textKey = "summary"
	}
	*d = append(*d, item)
	return item
}

func (d detail) has(key string) bool { return wire.Present(d[key]) && string(d[key]) != `""` }

func (d details) encode() json.RawMessage {
	if d == nil {
		return nil
	}
	var items []detail
	for _, item := range d {
		if item.textKey != "" {
			item.detail[item.textKey] = wire.JSON(item.text.String())
		}
		items = append(items, item.detail)
	}
	return wire.JSON(items)
}
